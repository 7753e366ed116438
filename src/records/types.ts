import type { WaitOptions } from '../core/wait-options.ts';

export interface Entry<T> {
  key: string;
  value: T;
  /** Only rises for its key, across delete and re-create too. */
  version: number;
}

export interface PutOptions extends WaitOptions {
  /** Write only if the record has this version; otherwise `CONFLICT`. */
  ifVersion?: number;
  /** Write only if there is no record; otherwise `CONFLICT`. */
  ifAbsent?: boolean;
}

export interface DeleteOptions extends WaitOptions {
  /** Delete only if the record has this version; otherwise `CONFLICT`. */
  ifVersion?: number;
}

export interface ScanOptions extends WaitOptions {
  /** Only keys that start with this. */
  prefix?: string;
}

/** A named set of records, spread over the mesh by the hash of each key. Operations on one key are linearizable. */
export interface Store<T = unknown> {
  readonly name: string;
  put(key: string, value: T, options?: PutOptions): Promise<{ version: number }>;
  get(key: string, options?: WaitOptions): Promise<T | undefined>;
  getEntry(key: string, options?: WaitOptions): Promise<Entry<T> | undefined>;
  /** Resolves to whether the record existed. */
  delete(key: string, options?: DeleteOptions): Promise<boolean>;
  /** Atomic per key, not as a whole. Nothing is written if any key or value is invalid. Of two equal keys, the later wins. */
  putMany(entries: Iterable<readonly [key: string, value: T]>, options?: WaitOptions): Promise<{ version: number }[]>;
  getMany(keys: Iterable<string>, options?: WaitOptions): Promise<(T | undefined)[]>;
  deleteMany(keys: Iterable<string>, options?: WaitOptions): Promise<boolean[]>;
  /** Each key once, in no particular order. It is not a snapshot. */
  scan(options?: ScanOptions): AsyncIterableIterator<Entry<T>>;
  /** Deletes every record, or those with the prefix. */
  clear(options?: ScanOptions): Promise<void>;
}
