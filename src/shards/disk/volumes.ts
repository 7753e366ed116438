import { decode, encode, string, struct } from '../../core/codec.ts';
import type { StorageView } from '../../core/ports.ts';
import type { Periodic, Runtime } from '../../core/tasks.ts';
import { overlap, type Range } from '../range.ts';
import type { Journal } from './journal.ts';
import { prefixes, readAll } from './keys.ts';
import type { Volume } from './volume.ts';

const garbage = struct<Range & { volume: string }>({ volume: string, start: string, end: string });
const volumeDigits = 12;

/** A new volume, which is deleted after a crash unless it was kept. */
export interface Draft {
  readonly volume: Volume;
  keep(): void;
  abandon(): void;
}

/** Makes volumes, and deletes in the background the parts of them that no replica uses any more. */
export class Volumes {
  private readonly doomed = new Map<string, { volume: Volume; range: Range }>();
  private sweeper: Periodic | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly journal: Journal,
    private readonly onSwept: () => void,
  ) {}

  /** Reads the deletions that were under way. */
  async load(storage: StorageView, volumeOf: (id: string) => Volume): Promise<void> {
    for await (const [key, value] of readAll(storage, prefixes.garbage)) {
      const range = decode(garbage, value);
      this.doom(key, volumeOf(range.volume), range);
    }
  }

  /** Only once everything is loaded, since sweeping writes checkpoints. */
  start(): void {
    this.sweeper = this.runtime.tasks.every(60_000, () => this.sweep());
    this.sweeper.hurry();
  }

  /** Whether none of this part of the volume still awaits deletion. */
  isClean(volume: Volume, range: Range): boolean {
    return ![...this.doomed.values()].some((doomed) => doomed.volume === volume && overlap(doomed.range, range));
  }

  create(): Volume {
    return this.journal.volume(this.runtime.random.hex(volumeDigits));
  }

  draft(range: Range): Draft {
    const volume = this.create();
    const key = this.note(volume, range);
    return { volume, keep: () => this.journal.set(key, undefined), abandon: () => this.doom(key, volume, range) };
  }

  /** The replica that used it must have changed in this same turn, so that one checkpoint holds both facts. */
  discard(volume: Volume, range: Range): void {
    this.doom(this.note(volume, range), volume, range);
  }

  private note(volume: Volume, { start, end }: Range): string {
    const key = prefixes.garbage + this.runtime.random.hex(volumeDigits);
    this.journal.set(key, encode(garbage, { volume: volume.id, start, end }));
    return key;
  }

  private doom(key: string, volume: Volume, { start, end }: Range): void {
    this.doomed.set(key, { volume, range: { start, end } });
    this.sweeper?.hurry();
  }

  private async sweep(): Promise<void> {
    if (this.doomed.size === 0) return;
    for (const [key, { volume, range }] of this.doomed) {
      for await (const page of volume.pages(range)) {
        for (const [doomed] of page) volume.set(doomed, undefined);
        await this.journal.synced();
      }
      this.journal.set(key, undefined);
      this.doomed.delete(key);
      this.onSwept();
    }
    this.journal.checkpointSoon();
  }
}
