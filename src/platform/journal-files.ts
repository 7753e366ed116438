import { constants, fdatasync, write } from 'node:fs';
import { type FileHandle, open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import { borrowBuffer, returnBuffer } from '../core/large-buffers.ts';
import { syncFolder } from './durable-files.ts';

// A batch is stored as its generation in eight bytes, then in four each a CRC-32 of all that follows, its length and
// its running number, and then itself.
const markBytes = 8;
const checkedFrom = markBytes + 4;
const numberAt = checkedFrom + 4;
const headBytes = numberAt + 4;

/** Overwriting syncs in half the time of appending, which must also record the file's new size. */
const growthBytes = 256 * 1024;
/** A file that a burst of large values has stretched is cut back to this. */
const keptBytes = 16 * 2 ** 20;

/** Saves a second trip to the thread pool. On macOS only an explicit sync reaches the disk. */
const writesAreSynced = process.platform === 'linux';
const writeAt = promisify(write);
const sync = promisify(fdatasync);

const pathOf = (folder: string, generation: number): string => join(folder, `journal-${generation % 2}`);

const damaged = (): Error =>
  new Error('its journal has been damaged. If other nodes hold copies, move this folder away');

/**
 * Two files that take turns: each generation overwrites the one before last. What is left of an older one has another
 * number, and the numbers start at random, so no user's value can pass for a batch.
 */
export class JournalFiles {
  private generation = -1;
  private position = 0;
  private appended = 0;

  private constructor(
    private readonly folder: string,
    private readonly files: { readonly handle: FileHandle; size: number }[],
  ) {}

  /** They are made before anything is stored, so in a folder that is not new a missing one is an error. */
  static async open(folder: string, isNew: boolean): Promise<JournalFiles> {
    const flags = constants.O_WRONLY | (isNew ? constants.O_CREAT : 0) | (writesAreSynced ? constants.O_DSYNC : 0);
    const journal = new JournalFiles(folder, []);
    try {
      for (const generation of [0, 1]) {
        const handle = await open(pathOf(folder, generation), flags, 0o600);
        journal.files.push({ handle, size: (await handle.stat()).size });
      }
      if (isNew) await syncFolder(folder);
      return journal;
    } catch (error) {
      await journal.close();
      throw error;
    }
  }

  /** Only the very last write can have been cut short. A bad batch with another after it had been acknowledged. */
  async read(first: number): Promise<Uint8Array[]> {
    const batches: Uint8Array[] = [];
    let isCutShort = false;
    let next: number | undefined;
    for (const generation of [first, first + 1]) {
      const file = await readFile(pathOf(this.folder, generation));
      const mark = Buffer.alloc(markBytes);
      mark.writeDoubleLE(generation);
      let end = 0;
      for (let at = file.indexOf(mark); at >= 0; at = file.indexOf(mark, Math.max(end, at + 1))) {
        if (isCutShort || at !== end) throw damaged();
        const batch = batchAt(file, at);
        isCutShort = !batch;
        if (!batch) continue;
        const number = file.readUInt32LE(at + numberAt);
        if (number !== (next ?? number)) throw damaged();
        next = (number + 1) >>> 0;
        batches.push(batch);
        end = at + headBytes + batch.length;
      }
    }
    return batches;
  }

  async append(generation: number, batch: Uint8Array): Promise<void> {
    const file = this.files[generation % 2] as JournalFiles['files'][number];
    const start = generation === this.generation ? this.position : 0;
    const size = headBytes + batch.length;
    this.generation = generation;
    this.position = start + size;
    if (start === 0 && file.size > keptBytes) {
      file.size = keptBytes;
      await file.handle.truncate(keptBytes);
    }
    const padded = this.position > file.size ? size + growthBytes : size;
    const borrowed = borrowBuffer(padded);
    const bytes = borrowed?.fill(0, size, padded) ?? Buffer.allocUnsafe(padded);
    bytes.writeDoubleLE(generation);
    bytes.writeUInt32LE(batch.length, checkedFrom);
    bytes.writeUInt32LE(this.appended++ >>> 0, numberAt);
    bytes.set(batch, headBytes);
    bytes.writeUInt32LE(checksumOf(bytes, 0, size), markBytes);
    file.size = Math.max(file.size, start + padded);
    const { fd } = file.handle;
    for (let done = 0; done < padded; )
      done += (await writeAt(fd, bytes, done, padded - done, start + done)).bytesWritten;
    if (borrowed) returnBuffer(borrowed);
    if (!writesAreSynced) await sync(fd);
  }

  async close(): Promise<void> {
    await Promise.all(this.files.map(({ handle }) => handle.close()));
  }
}

/** It covers the generation too, or a write that is cut within its first bytes would revive the batch that lay there. */
function checksumOf(file: Buffer, at: number, end: number): number {
  return crc32(file.subarray(at + checkedFrom, end), file.readDoubleLE(at) % 2 ** 32);
}

function batchAt(file: Buffer, at: number): Buffer | undefined {
  if (at + headBytes > file.length) return undefined;
  const end = at + headBytes + file.readUInt32LE(at + checkedFrom);
  const isWhole = end <= file.length && checksumOf(file, at, end) === file.readUInt32LE(at + markBytes);
  return isWhole ? file.subarray(at + headBytes, end) : undefined;
}
