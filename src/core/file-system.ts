// The port for large files: a node's copies, and the paths that users add from and fetch to. A path that cannot be
// used is `INVALID_ARGUMENT`, and any other failure, such as a full disk, is `STORAGE`.

export interface OpenFile {
  /** As it was when it was opened. */
  readonly size: number;
  /** Fewer bytes only where the file ends. What was skipped in writing reads as zeros. It may use `room`. */
  read(position: number, length: number, room?: Buffer): Promise<Uint8Array>;
  /** The bytes must not change until it resolves. */
  write(position: number, bytes: Uint8Array): Promise<void>;
  /** Resolves once the writes that had finished would survive a power cut. */
  sync(): Promise<void>;
  /**
   * Gives it another name in its folder, atomically and durably, replacing what had that name. Resolves to false, and
   * does nothing, if its old name is no longer its own.
   */
  moveTo(path: string): Promise<boolean>;
  close(): Promise<void>;
}

export interface FileContents {
  /** Unknown for a pipe, which can be read only once. */
  readonly size: number | undefined;
  bytes(): AsyncIterable<Uint8Array>;
}

export interface FileSystem {
  /** For reading and writing. Makes an empty file if there is none. It gets the permissions of one that it `replaces`. */
  open(path: string, replaces?: string): Promise<OpenFile>;
  /** For reading only, from start to end. */
  contents(path: string): Promise<FileContents>;
  /** Whether there is nothing at the path, or a plain file, as opposed to a folder, a link or a device. */
  isReplaceable(path: string): Promise<boolean>;
  /** Does nothing if there is no such file. */
  remove(path: string): Promise<void>;
  /** Makes the folder if it is missing, and gives the names in it. */
  list(folder: string): Promise<string[]>;
  /** What files may still take, which leaves some for the database. */
  freeBytes(folder: string): Promise<number>;
}
