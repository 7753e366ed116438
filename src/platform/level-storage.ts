import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClassicLevel } from 'classic-level';
import { messageOf, WeftnetError } from '../core/errors.ts';
import type {
  Change,
  ReadOptions,
  Storage,
  StorageSnapshot,
  StorageView,
  StoredEntry,
  StoredPage,
} from '../core/ports.ts';
import { checksumBytes, sealed, unsealed } from './checksums.ts';
import type { JournalFiles } from './journal-files.ts';
import { ReadCache } from './read-cache.ts';

export type Database = ClassicLevel<string, Buffer>;
type Snapshot = ReturnType<Database['snapshot']>;

const durably = { sync: true };
/** The binding reserves memory for as many entries as it is asked for. */
const maxFetchEntries = 4096;
/** About two milliseconds' work, after which the host gets its event loop back. */
const changesPerTurn = 1024;
const cacheBytes = 48 * 2 ** 20;

class LevelView implements StorageView {
  private readonly getOptions;

  constructor(
    protected readonly db: Database,
    protected readonly snapshotRead?: Snapshot,
  ) {
    this.getOptions = { keyEncoding: 'buffer', valueEncoding: 'buffer', snapshot: snapshotRead };
  }

  get(key: string): Uint8Array | undefined {
    try {
      // Given a string, `getSync` cuts off a last two-byte character that straddles the end of its reused buffer.
      const stored = this.db.getSync<Buffer, Buffer>(Buffer.from(key), this.getOptions);
      return stored && unsealed(key, stored);
    } catch (error) {
      throw this.failed('read', error);
    }
  }

  async read(options: ReadOptions): Promise<StoredPage> {
    try {
      const { gte, lt, reverse = false, maxBytes } = options;
      const highWaterMarkBytes = Math.min(maxBytes, 2 ** 30);
      const iterator = this.db.iterator({ gte, lt, reverse, highWaterMarkBytes, snapshot: this.snapshotRead });
      return await fillPage((count) => iterator.nextv(count), options).finally(() => iterator.close());
    } catch (error) {
      throw this.failed('read', error);
    }
  }

  protected failed(doing: string, cause: unknown): WeftnetError {
    const advice = this.db.status === 'open' ? ' Check the disk and its free space, then start the node again.' : '';
    return new WeftnetError('STORAGE', `Cannot ${doing} ${this.db.location}: ${messageOf(cause)}.${advice}`, { cause });
  }
}

/** Looks one entry past the page, to know whether the range is done. */
async function fillPage(
  fetch: (count: number) => Promise<[string, Buffer][]>,
  { limit, maxBytes }: ReadOptions,
): Promise<StoredPage> {
  const entries: StoredEntry[] = [];
  let bytes = 0;
  const full = (): boolean => entries.length > 0 && (entries.length >= limit || bytes >= maxBytes);
  for (;;) {
    const fetched = await fetch(full() ? 1 : Math.min(limit - entries.length + 1, maxFetchEntries));
    if (fetched.length === 0) return { entries, done: true };
    for (const [key, stored] of fetched) {
      if (full()) return { entries, done: false };
      const value = unsealed(key, stored);
      entries.push([key, value]);
      bytes += key.length + value.length;
    }
  }
}

class LevelSnapshot extends LevelView implements StorageSnapshot {
  async close(): Promise<void> {
    await this.snapshotRead?.close();
  }
}

/** Keys are stored as UTF-8, which sorts the characters up to U+00FF as JavaScript does. */
export class LevelStorage extends LevelView implements Storage {
  /** Writes run one at a time: the thread pool could reorder them, or let one through after a failure. */
  private lastWrite: Promise<void> | undefined;
  /** After a failed write, LevelDB may acknowledge later ones and then lose them. */
  private failure: WeftnetError | undefined;
  private lastAppend: Promise<void> | undefined;
  private closing: Promise<void> | undefined;
  private cache: ReadCache | undefined;

  constructor(
    db: Database,
    private readonly journal: JournalFiles,
    readonly folder: string,
    private readonly onClosed: () => void,
  ) {
    super(db);
  }

  override get(key: string): Uint8Array | undefined {
    let value = this.cache?.get(key);
    if (value) return value;
    value = super.get(key);
    if (!value) return undefined;
    this.cache ??= new ReadCache(cacheBytes);
    this.cache.set(key, value);
    return value;
  }

  async write(changes: readonly Change[]): Promise<void> {
    this.requireWritable();
    const written = this.commit(changes, this.lastWrite);
    this.lastWrite = written;
    await written;
    // Not before, since a read during the write could put the old value back.
    if (this.cache) for (const [key] of changes) this.cache.delete(key);
    if (this.lastWrite === written) this.lastWrite = undefined;
  }

  async append(generation: number, batch: Uint8Array): Promise<void> {
    this.requireWritable();
    this.lastAppend = this.journal.append(generation, batch);
    try {
      await this.lastAppend;
    } catch (error) {
      throw this.writeFailed(error);
    }
  }

  appended(generation: number): Promise<Uint8Array[]> {
    return this.journal.read(generation).catch((error) => Promise.reject(this.failed('read', error)));
  }

  snapshot(): StorageSnapshot {
    try {
      return new LevelSnapshot(this.db, this.db.snapshot());
    } catch (error) {
      throw this.failed('read', error);
    }
  }

  close(): Promise<void> {
    this.closing ??= Promise.allSettled([this.lastWrite, this.lastAppend])
      .then(() => this.journal.close())
      .then(() => this.db.close())
      .then(this.onClosed);
    return this.closing;
  }

  private requireWritable(): void {
    if (this.failure) throw this.failure;
    if (this.closing) throw new WeftnetError('STORAGE', 'The storage is closed.');
  }

  private async commit(changes: readonly Change[], earlier: Promise<void> | undefined): Promise<void> {
    try {
      const batch = this.db.batch();
      // The batch copies what it is given.
      const largest = changes.reduce((most, [, value]) => Math.max(most, value?.length ?? 0), 0);
      const room = Buffer.allocUnsafe(largest + checksumBytes);
      for (const [key, value] of changes) {
        if (value) batch.put(key, sealed(key, value, room));
        else batch.del(key);
        if (batch.length % changesPerTurn === 0) await nextTurn();
      }
      await earlier;
      await batch.write(durably);
    } catch (error) {
      throw this.writeFailed(error);
    }
  }

  private writeFailed(cause: unknown): WeftnetError {
    this.failure ??= this.failed('write to', cause);
    return this.failure;
  }
}
