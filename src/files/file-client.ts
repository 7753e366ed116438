import { unanswered, WeftnetError } from '../core/errors.ts';
import type { FileSystem } from '../core/file-system.ts';
import type { Peer } from '../core/ids.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import { type FileRecord, noSuchFile } from './catalog.ts';
import { type FileContext, publishersOf } from './context.ts';
import type { Copies } from './holding/copies.ts';
import { checkFileId, chunkBytes, chunkCount } from './manifest.ts';
import { review } from './messages.ts';
import { defaultCopies } from './policy.ts';
import { Addition } from './transfer/addition.ts';
import { Download } from './transfer/download.ts';
import { inputOf } from './transfer/input.ts';
import { checkTarget, save } from './transfer/save.ts';
import { Seats } from './transfer/seats.ts';
import { Transfer } from './transfer/transfer.ts';
import type {
  AddFileOptions,
  FetchFileOptions,
  FileInfo,
  FileSource,
  GetFileOptions,
  ReadFileOptions,
} from './types.ts';

/** The holders are chosen among this many nodes. */
const maxCopies = 16;
const maxMoving = 64;
/** Reads are counted apart, since they go at their readers' pace, and an `add` may be one of those. */
const maxReading = 256;
/** A holder that is slower than this to hear of a removal finds out by itself. */
const removalWaitMs = 1000;

/** The caller's side of files. A node passes its `copies`, which it reads first and adds to. */
export class FileClient {
  private readonly moving: Seats;
  private readonly reading: Seats;

  constructor(
    private readonly context: FileContext,
    private readonly fileSystem: FileSystem,
    private readonly copies?: Copies,
  ) {
    this.moving = new Seats(context.runtime, maxMoving, 'adding or fetching');
    this.reading = new Seats(context.runtime, maxReading, 'reading');
  }

  add(source: FileSource, options?: AddFileOptions): Promise<{ id: string; size: number }> {
    const { copies = defaultCopies, onProgress } = options ?? {};
    return Transfer.run(this.context.runtime, options, async (transfer) => {
      if (!Number.isInteger(copies) || copies < 1 || copies > maxCopies) {
        throw new WeftnetError('INVALID_ARGUMENT', `copies must be a whole number from 1 to ${maxCopies}.`);
      }
      await this.moving.take(transfer);
      return new Addition(this.context, transfer, await inputOf(source, this.fileSystem), copies, onProgress).run();
    });
  }

  fetch(id: string, path: string, options?: FetchFileOptions): Promise<{ id: string; size: number }> {
    const { context, fileSystem } = this;
    return Transfer.run(context.runtime, options, async (transfer) => {
      const through = throughIn(options);
      await this.moving.take(transfer);
      await checkTarget(fileSystem, path);
      const record = await this.require(id, transfer);
      const copy = await this.copies?.borrow(record, transfer);
      const download = await Download.open(context, record, transfer, { copy, through });
      await save(fileSystem, download, transfer, path, options?.onProgress);
      return { id, size: record.size };
    });
  }

  /** `stop` ends it even while it waits, which returning from a generator cannot. */
  async *read(id: string, options: ReadFileOptions | undefined, stop: AbortSignal): AsyncGenerator<Uint8Array> {
    const { start = 0, end = Number.POSITIVE_INFINITY } = options ?? {};
    if (!Number.isSafeInteger(start) || start < 0 || Math.floor(end) !== end || end < start) {
      throw new WeftnetError('INVALID_ARGUMENT', 'start and end must be whole numbers, with 0 <= start <= end.');
    }
    const through = throughIn(options);
    const transfer = new Transfer(this.context.runtime, options, stop);
    try {
      await this.reading.take(transfer);
      const record = await this.require(id, transfer);
      const after = Math.min(end + 1, record.size);
      if (start >= after) return;
      // A glance at a large file is no reason to evict others for it.
      const isWorthKeeping = 2 * (after - start) >= record.size || this.copies?.get(id);
      const copy = isWorthKeeping ? await this.copies?.borrow(record, transfer) : undefined;
      const download = await Download.open(this.context, record, transfer, { copy, through });
      yield* transfer.inOrder(Math.floor(start / chunkBytes), chunkCount(after), async (index) => {
        const at = index * chunkBytes;
        // Others on this node may be given the same buffer, and the reader is free to change its own.
        const part = (await download.chunk(index)).subarray(Math.max(0, start - at), after - at);
        return copy ? Buffer.from(part) : part;
      });
    } finally {
      transfer.end();
    }
  }

  async stat(id: string, options?: WaitOptions): Promise<FileInfo | undefined> {
    checkFileId(id);
    const record = await this.context.catalog.find(id, options);
    return record && infoOf(record);
  }

  async *list(options?: WaitOptions): AsyncGenerator<FileInfo> {
    for await (const record of this.context.catalog.list(options)) yield infoOf(record);
  }

  async remove(id: string, options?: WaitOptions): Promise<boolean> {
    const { catalog, runtime } = this.context;
    checkFileId(id);
    for (;;) {
      const record = await catalog.find(id, options);
      if (!record) return false;
      if (!(await catalog.delete(record, options))) continue;
      await runtime.tasks.within(removalWaitMs, this.announceRemoval(record));
      return true;
    }
  }

  /** Tapestry names a limited number of holders at a time, and each that is told makes way for another. */
  private async announceRemoval({ id, holders }: FileRecord): Promise<void> {
    const told = new Set<string>();
    const tell = async (peers: readonly Peer[]): Promise<number> => {
      const untold = peers.filter((peer) => !told.has(peer.id));
      for (const peer of untold) told.add(peer.id);
      await Promise.all(untold.map((peer) => this.context.rpc.call(peer, review, id).catch(unanswered)));
      return untold.length;
    };
    const pinned = tell(holders);
    while ((await tell(await publishersOf(this.context, id))) > 0);
    await pinned;
  }

  private async require(id: string, transfer: Transfer): Promise<FileRecord> {
    checkFileId(id);
    const record = await this.context.catalog.find(id, transfer.options);
    if (!record) throw noSuchFile(id);
    return record;
  }
}

function throughIn(options: GetFileOptions | undefined): Peer | undefined {
  const through = options?.through;
  if (through === undefined) return undefined;
  if (typeof through?.id === 'string' && typeof through.address === 'string')
    return { id: through.id, address: through.address };
  throw new WeftnetError('INVALID_ARGUMENT', 'through must be a member, with its id and address, as from members().');
}

function infoOf({ id, size, copies, holders }: FileRecord): FileInfo {
  return { id, size, copies, holders };
}
