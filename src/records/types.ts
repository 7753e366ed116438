import type { WaitOptions } from '../core/wait-options.ts';

export interface Entry<T> {
  key: string;
  value: T;
  /** Only rises for its key, across delete and re-create too. */
  version: number;
  /** Milliseconds since 1970, if it has a TTL. */
  expiresAt: number | undefined;
}

export interface ReadOptions extends WaitOptions {
  /** Raises the record's fence to this, even if it is absent. If its fence is already higher: `CONFLICT`. */
  fence?: number;
}

export interface LoadOptions extends WaitOptions {
  /** The record expires after this long. */
  ttlMs?: number;
}

export interface WriteOptions extends ReadOptions, LoadOptions {}

export interface TouchOptions extends ReadOptions {
  ttlMs: number;
}

export interface DeleteOptions extends ReadOptions {
  /** Only if the record has this version; otherwise `CONFLICT`. */
  ifVersion?: number;
}

export interface PutOptions extends DeleteOptions, LoadOptions {
  /** Only if there is no record; otherwise `CONFLICT`. */
  ifAbsent?: boolean;
}

export interface ScanOptions extends WaitOptions {
  /** Only keys that start with this. */
  prefix?: string;
}

/** The prefix and all bounds intersect. */
export interface RangeOptions extends ScanOptions {
  gt?: string;
  gte?: string;
  lt?: string;
  lte?: string;
}

export interface OrderedScanOptions extends RangeOptions {
  reverse?: boolean;
  /** At most this many entries. */
  limit?: number;
}

/** `timeoutMs` limits the set-up alone, and `signal` ends the watch at any time. */
export interface WatchOptions extends ScanOptions {
  /** Only this key. */
  key?: string;
  /** Yields the existing entries first, as puts. */
  initial?: boolean;
}

export type Change<T> =
  | { type: 'put'; key: string; value: T; version: number }
  | { type: 'delete'; key: string; value: undefined; version: number };

/** Ends when it or its node is closed, or its loop is left. Throws `WATCH_GAP` if it may have missed something. */
export interface Stream<T> extends AsyncIterableIterator<T>, AsyncDisposable {
  close(): Promise<void>;
}

export type Loader<T> = (key: string) => T | Promise<T>;

/** A named set of records, spread over the mesh by the hash of each key. Operations on one key are linearizable. */
export interface Store<T = unknown> {
  readonly name: string;
  /** Clears the record's TTL, unless it sets one. */
  put(key: string, value: T, options?: PutOptions): Promise<{ version: number }>;
  get(key: string, options?: ReadOptions): Promise<T | undefined>;
  getEntry(key: string, options?: ReadOptions): Promise<Entry<T> | undefined>;
  /** Resolves to whether the record existed. */
  delete(key: string, options?: DeleteOptions): Promise<boolean>;
  /** Adds 1, or `by`, and resolves to the new number. The TTL applies only if it creates the record. */
  increment(key: string, by?: number, options?: WriteOptions): Promise<number>;
  /** Compare-and-set, retried, so `change` may run more than once. Keeps the TTL, unless it sets one. */
  update(key: string, change: (old: T | undefined) => T | Promise<T>, options?: WriteOptions): Promise<T>;
  /** Sets a new TTL, and resolves to whether the record existed. */
  touch(key: string, options: TouchOptions): Promise<boolean>;
  /**
   * The record's value, or else what `load` gives, with one load shared by all callers in the mesh. Nothing is stored
   * if that is `undefined`, or if the key was written or deleted meanwhile.
   */
  getOrLoad<Loaded extends T | undefined>(
    key: string,
    load: Loader<Loaded>,
    options?: LoadOptions,
  ): Promise<T | Loaded>;
  /** Atomic per key, not as a whole. Nothing is written if any key or value is invalid. Of two equal keys, the later wins. */
  putMany(entries: Iterable<readonly [key: string, value: T]>, options?: LoadOptions): Promise<{ version: number }[]>;
  getMany(keys: Iterable<string>, options?: WaitOptions): Promise<(T | undefined)[]>;
  deleteMany(keys: Iterable<string>, options?: WaitOptions): Promise<boolean[]>;
  /** Each key once, in no particular order. It is not a snapshot. */
  scan(options?: ScanOptions): AsyncIterableIterator<Entry<T>>;
  /** Resolves once it is listening. Changes come in order for each key, and expiry shows as a delete. */
  watch(options?: WatchOptions): Promise<Stream<Change<T>>>;
  /** Deletes every record, or those with the prefix. */
  clear(options?: ScanOptions): Promise<void>;
}

/** A store whose keys are kept in the order of their UTF-8 bytes. */
export interface OrderedCollection<T = unknown> extends Store<T> {
  /** Each key once, in order. It is not a snapshot. */
  scan(options?: OrderedScanOptions): AsyncIterableIterator<Entry<T>>;
  /** The entry with the largest key that is at most `key`. */
  floor(key: string, options?: ScanOptions): Promise<Entry<T> | undefined>;
  /** The entry with the largest key below `key`. */
  lower(key: string, options?: ScanOptions): Promise<Entry<T> | undefined>;
  /** The entry with the least key that is at least `key`. */
  ceiling(key: string, options?: ScanOptions): Promise<Entry<T> | undefined>;
  /** The entry with the least key above `key`. */
  higher(key: string, options?: ScanOptions): Promise<Entry<T> | undefined>;
  clear(options?: RangeOptions): Promise<void>;
}
