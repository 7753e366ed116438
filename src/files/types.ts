import type { Readable } from 'node:stream';
import type { Peer } from '../core/ids.ts';
import type { WaitOptions } from '../core/wait-options.ts';

/** A path, the bytes themselves, or a stream of them. */
export type FileSource = string | Uint8Array | AsyncIterable<Uint8Array>;

/** `doneBytes` only rises, and ends at the file's size. The total is unknown while a stream is being read. */
export type OnFileProgress = (doneBytes: number, totalBytes: number | undefined) => void;

export interface AddFileOptions extends WaitOptions {
  /** How many nodes keep it for good. Default 3. Adding a file again can raise this, and never lowers it. */
  copies?: number;
  /** Counts all the copies together, so it reaches the size when the last one is made. */
  onProgress?: OnFileProgress;
}

export interface GetFileOptions extends WaitOptions {
  /** A member that fetches the file, keeps a copy for others and passes it on, such as one on the same host. */
  through?: Peer;
}

export interface ReadFileOptions extends GetFileOptions {
  /** The first and the last byte, both included, as in `fs.createReadStream`. */
  start?: number;
  end?: number;
}

export interface FetchFileOptions extends GetFileOptions {
  onProgress?: OnFileProgress;
}

export interface FileHolder extends Peer {
  readonly zone: string | undefined;
}

export interface FileInfo {
  /** 64 hexadecimal digits, which depend on the bytes alone. */
  readonly id: string;
  readonly size: number;
  /** How many pinned copies it should have. */
  readonly copies: number;
  /** The nodes with pinned copies. Others may have cached ones. */
  readonly holders: FileHolder[];
}

/** Large files, named by their content. Every byte is verified before a caller sees it. */
export interface Files {
  /** Resolves once the copies are on disk, or as many as there are living nodes. */
  add(source: FileSource, options?: AddFileOptions): Promise<{ id: string; size: number }>;
  /** The path gets the whole file or stays as it was. After an interruption, the next fetch to it resumes. */
  fetch(id: string, path: string, options?: FetchFileOptions): Promise<{ id: string; size: number }>;
  /** Failures, `NOT_FOUND` among them, are errors of the stream. */
  read(id: string, options?: ReadFileOptions): Readable;
  stat(id: string, options?: WaitOptions): Promise<FileInfo | undefined>;
  /** In no particular order. */
  list(options?: WaitOptions): AsyncIterableIterator<FileInfo>;
  /** Frees its space on every node, and resolves to whether it existed. */
  remove(id: string, options?: WaitOptions): Promise<boolean>;
}
