import { constants, createReadStream } from 'node:fs';
import { access, type FileHandle, lstat, open, readdir, rename, rm, stat, statfs } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { messageOf, WeftnetError } from '../core/errors.ts';
import type { FileSystem, OpenFile } from '../core/file-system.ts';
import { makeFolder, syncFolder } from './durable-files.ts';
import { codeOf, ifMissing } from './system-error.ts';

const MiB = 2 ** 20;
/** A database that cannot write stops its node, so files never take the last of a disk. */
const databaseReserveBytes = 256 * MiB;
/** Flushing as it goes keeps the last sync short, and the database's own from queueing behind gigabytes. */
const flushEveryBytes = 16 * MiB;

const pathFailures: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  ENOTDIR: 'a part of the path is not a folder',
  EISDIR: 'it is a folder',
  EACCES: 'this user has no permission',
  EROFS: 'the file system is read-only',
  ELOOP: 'it is a link',
  ENAMETOOLONG: 'the name is too long',
  ERR_INVALID_ARG_VALUE: 'it is not a path',
};

function failure(verb: string, path: string): (cause: unknown) => never {
  return (cause) => {
    const code = codeOf(cause);
    const isFull = ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(code);
    const why = pathFailures[code] ?? (isFull ? 'the disk is full. Free some space' : messageOf(cause));
    throw new WeftnetError(pathFailures[code] ? 'INVALID_ARGUMENT' : 'STORAGE', `Cannot ${verb} ${path}: ${why}.`, {
      cause,
    });
  };
}

/** Some file systems have no permissions to set. */
async function setMode(handle: FileHandle, mode: number | undefined): Promise<void> {
  if (mode !== undefined) await handle.chmod(mode).catch(() => {});
}

class RealFile implements OpenFile {
  private unflushedBytes = 0;
  /** Stays rejected: the system reports a lost write only once. */
  private flushed: Promise<void> = Promise.resolve();

  constructor(
    private readonly handle: FileHandle,
    private path: string,
    readonly size: number,
    /** Of the file that it will replace. */
    private readonly finalMode: number | undefined,
  ) {}

  async read(position: number, length: number, room?: Buffer): Promise<Uint8Array> {
    const bytes = room ?? Buffer.allocUnsafe(length);
    let done = 0;
    while (done < length) {
      const read = this.handle.read(bytes, done, length - done, position + done);
      const { bytesRead } = await read.catch(failure('read', this.path));
      if (bytesRead === 0) break;
      done += bytesRead;
    }
    return bytes.subarray(0, done);
  }

  async write(position: number, bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length; ) {
      const written = this.handle.write(bytes, done, bytes.length - done, position + done);
      done += (await written.catch(failure('write', this.path))).bytesWritten;
    }
    this.unflushedBytes += bytes.length;
    if (this.unflushedBytes < flushEveryBytes) return;
    const earlier = this.flushed;
    this.sync().catch(() => {});
    await earlier;
  }

  sync(): Promise<void> {
    this.unflushedBytes = 0;
    this.flushed = this.flushed.then(() => this.handle.datasync().catch(failure('write', this.path)));
    return this.flushed;
  }

  moveTo(path: string): Promise<boolean> {
    const move = async (): Promise<boolean> => {
      const [own, named] = await Promise.all([this.handle.stat(), lstat(this.path).catch(ifMissing)]);
      if (own.ino !== named?.ino) return false;
      if (!(await rename(this.path, path).then(() => true, ifMissing))) return false;
      this.path = path;
      await setMode(this.handle, this.finalMode);
      await syncFolder(dirname(path));
      return true;
    };
    return move().catch(failure('write', path));
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.flushed]);
    await this.handle.close().catch(failure('write', this.path));
  }
}

async function openFile(path: string, replaces: string | undefined): Promise<OpenFile> {
  const flags = constants.O_RDWR | constants.O_CREAT | (constants.O_NOFOLLOW ?? 0);
  const replaced = replaces === undefined ? undefined : await lstat(replaces).catch(ifMissing);
  const finalMode = replaced && replaced.mode & 0o777;
  // Until it is whole, its owner must be able to open it again.
  const mode = finalMode === undefined ? undefined : finalMode | 0o600;
  const handle = await open(path, flags, mode);
  await setMode(handle, mode);
  return new RealFile(handle, path, (await handle.stat()).size, finalMode);
}

export const realFileSystem: FileSystem = {
  open: (path, replaces) => openFile(path, replaces).catch(failure('write', path)),

  async contents(path) {
    const fail = failure('read', path);
    const found = await access(path, constants.R_OK)
      .then(() => stat(path))
      .catch(fail);
    if (found.isDirectory()) fail({ code: 'EISDIR' });
    return {
      size: found.isFile() ? found.size : undefined,
      async *bytes() {
        try {
          yield* createReadStream(path, { highWaterMark: MiB });
        } catch (error) {
          fail(error);
        }
      },
    };
  },

  isReplaceable: async (path) => (await lstat(path).catch(ifMissing).catch(failure('write', path)))?.isFile() ?? true,

  remove: (path) => rm(path, { force: true }).catch(failure('remove', path)),

  list: (folder) =>
    makeFolder(resolve(folder))
      .then(() => readdir(folder))
      .catch(failure('read', folder)),

  async freeBytes(folder) {
    const { bavail, blocks, bsize } = await makeFolder(resolve(folder))
      .then(() => statfs(folder))
      .catch(failure('read', folder));
    return Math.max(0, bavail * bsize - Math.min(databaseReserveBytes, (blocks * bsize) / 4));
  },
};
