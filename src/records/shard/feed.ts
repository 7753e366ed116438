import { array, type Codec, string, struct, uint } from '../../core/codec.ts';
import { type RecordChange, recordChanges } from '../protocol.ts';

export interface SavedFeed {
  readonly table: string;
  readonly until: number;
  readonly floor: number;
  readonly changes: RecordChange[];
}

export const savedFeeds: Codec<SavedFeed[]> = array(
  struct<SavedFeed>({ table: string, until: uint, floor: uint, changes: recordChanges }),
);

/** How long a shard keeps a feed going after a watcher last asked for it. */
export const feedLeaseMs = 120_000;

export function sizeOf({ place, value }: RecordChange): number {
  return place.length + (value?.length ?? 0) + 200;
}

/**
 * The recent changes to one table in one shard. That a table is watched goes through the log, so every replica
 * keeps its changes and a new leader can carry on; a table that nobody watches costs nothing.
 */
export class Feed {
  /** On the shard's time. */
  until: number;
  /** The changes up to this version are no longer all here. */
  floor: number;
  bytes = 0;
  readonly listeners = new Set<(change: RecordChange) => void>();
  private readonly changes: RecordChange[] = [];
  /** The last version when `age` last ran. */
  private agedAt = 0;

  constructor({ until, floor, changes }: Omit<SavedFeed, 'table'>) {
    this.until = until;
    this.floor = floor;
    for (const change of changes) this.add(change);
  }

  private get last(): number {
    return this.changes.at(-1)?.version ?? this.floor;
  }

  add({ place, version, value }: RecordChange): void {
    // A value is a view of a whole network read, all of which it would keep in memory.
    const change = { place, version, value: value && new Uint8Array(value) };
    this.changes.push(change);
    this.bytes += sizeOf(change);
    for (const listener of this.listeners) listener(change);
  }

  *after(version: number): Generator<RecordChange> {
    for (let at = this.firstAfter(version); at < this.changes.length; at++) yield this.changes[at] as RecordChange;
  }

  /** Forgets what was already here at the last call. */
  age(): void {
    this.drop(this.firstAfter(this.agedAt));
    this.agedAt = this.last;
  }

  halve(): void {
    this.drop(Math.ceil(this.changes.length / 2));
  }

  /** With as many of the newest changes as fit. */
  save(table: string, maxBytes: number): SavedFeed {
    let bytes = 0;
    const lastLeftOut = this.changes.findLastIndex((change) => {
      bytes += sizeOf(change);
      return bytes > maxBytes;
    });
    const floor = this.changes[lastLeftOut]?.version ?? this.floor;
    return { table, until: this.until, floor, changes: this.changes.slice(lastLeftOut + 1) };
  }

  private drop(count: number): void {
    for (const change of this.changes.splice(0, count)) {
      this.bytes -= sizeOf(change);
      this.floor = change.version;
    }
  }

  /** From the end, since watchers are rarely far behind. */
  private firstAfter(version: number): number {
    return this.changes.findLastIndex((change) => change.version <= version) + 1;
  }
}
