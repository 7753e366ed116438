import { hasCode, WeftnetError } from '../core/errors.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { Entry, Store } from '../records/types.ts';
import type { FileHolder, FileInfo } from './types.ts';

const format = 1;

/** As it is stored, under the file's id. */
export interface StoredFile {
  readonly format: number;
  readonly size: number;
  readonly copies: number;
  readonly holders: FileHolder[];
}

/** One without holders is the first step of an `add`, and is not yet a file. */
export interface FileRecord extends FileInfo {
  readonly version: number;
}

export function storedFile(size: number, copies: number, holders: FileHolder[]): StoredFile {
  return { format, size, copies, holders };
}

export function noSuchFile(id: string): WeftnetError {
  return new WeftnetError('NOT_FOUND', `There is no file with the id ${id}. It was never added, or it was removed.`);
}

/** The replicated records that say which files exist, and where their pinned copies are. */
export class Catalog {
  constructor(private readonly store: Store<StoredFile>) {}

  async read(id: string, options?: WaitOptions): Promise<FileRecord | undefined> {
    const entry = await this.store.getEntry(id, waitIn(options));
    return entry && recordOf(entry);
  }

  async find(id: string, options?: WaitOptions): Promise<FileRecord | undefined> {
    const record = await this.read(id, options);
    return record?.holders.length ? record : undefined;
  }

  async *list(options?: WaitOptions): AsyncGenerator<FileRecord> {
    for await (const entry of this.store.scan(waitIn(options)))
      if (entry.value.holders.length > 0) yield recordOf(entry);
  }

  /**
   * Makes a record without holders. A holder is thus only ever named by a compare-and-set on a version, which cannot
   * take effect late, after that holder has seen the record absent and deleted its copy.
   */
  async begin(id: string, size: number): Promise<void> {
    await unlessConflict(this.store.put(id, storedFile(size, 1, []), { ifAbsent: true }));
  }

  /** Resolves to false if the record has changed since it was read. */
  replace({ id, size, copies, holders, version }: FileRecord): Promise<boolean> {
    return unlessConflict(this.store.put(id, storedFile(size, copies, holders), { ifVersion: version }));
  }

  /** Resolves to false if the record has changed since it was read. */
  delete({ id, version }: FileRecord, options?: WaitOptions): Promise<boolean> {
    return unlessConflict(this.store.delete(id, { ...waitIn(options), ifVersion: version }));
  }
}

/** A store refuses the options that only files have. */
function waitIn(options: WaitOptions | undefined): WaitOptions {
  return { signal: options?.signal, timeoutMs: options?.timeoutMs };
}

function recordOf({ key, value, version }: Entry<StoredFile>): FileRecord {
  if (value.format !== format) {
    throw new WeftnetError('UNAVAILABLE', `The file ${key} was added by a newer Weftnet. Upgrade this one.`);
  }
  const holders = value.holders.map(({ id, address, zone }) => ({ id, address, zone }));
  return { id: key, size: value.size, copies: value.copies, holders, version };
}

function unlessConflict(write: Promise<unknown>): Promise<boolean> {
  return write.then(
    () => true,
    (error: unknown) => (hasCode(error, 'CONFLICT') ? false : Promise.reject(error)),
  );
}
