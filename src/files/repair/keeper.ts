import { hasCode, unanswered } from '../../core/errors.ts';
import type { FileRecord } from '../catalog.ts';
import type { FileContext } from '../context.ts';
import type { Copies } from '../holding/copies.ts';
import type { Copy } from '../holding/copy.ts';
import { isFileId } from '../manifest.ts';
import type { PinAnswer } from '../messages.ts';
import { Download } from '../transfer/download.ts';
import { Transfer } from '../transfer/transfer.ts';
import { Turns } from '../turns.ts';

const maxPinsAtOnce = 16;
/** How long an answer about long work waits for that work to end. */
export const pollMs = 400;
const queued: PinAnswer = { kind: 'working', doneBytes: 0 };

/**
 * Keeps this node's copies in step with their records. Two rules make that safe. Only a node itself puts its name on
 * a record, and only once its copy is durable. And it gives a pinned copy up only after reading a record without its
 * name. It does one or the other at a time for each file, so a holder that vouches for its copy will keep it.
 */
export class Keeper {
  /** While set, it takes no more copies. */
  isLeaving = false;
  private readonly turns = new Turns();
  private readonly pinning = new Map<string, { answer: Promise<PinAnswer>; doneBytes: number }>();

  constructor(
    private readonly context: FileContext,
    private readonly copies: Copies,
    /** Told of a pinned copy whether or not it could then be listed. */
    private readonly onPinned: (id: string) => void,
  ) {}

  get isPinning(): boolean {
    return this.pinning.size > 0;
  }

  /** Makes this node a holder of a file that is being added. Resolves to false if its copy has gone meanwhile. */
  adopt(id: string, copies: number, place: () => Promise<Copy>): Promise<boolean> {
    return this.turns.take(async () => this.enlist(await place(), copies), id);
  }

  /** Gets or mends a copy, and lists it. Answers within a moment, with how far it has come. */
  async pin(id: string): Promise<PinAnswer> {
    const { tasks } = this.context.runtime;
    if (!this.pinning.has(id)) {
      if (this.isLeaving || !isFileId(id)) return { kind: 'failed' };
      if (this.pinning.size >= maxPinsAtOnce) return tasks.sleep(pollMs / 8).then(() => queued);
      const answer = this.fetchAndList(id, (bytes) => {
        job.doneBytes += bytes;
      });
      const job = { answer: answer.finally(() => this.pinning.delete(id)), doneBytes: 0 };
      this.pinning.set(id, job);
    }
    const job = this.pinning.get(id);
    return (job && (await tasks.within(pollMs, job.answer))) ?? { kind: 'working', doneBytes: job?.doneBytes ?? 0 };
  }

  /** Deletes the copy of a file that is gone, and unpins one that is not wanted here. Gives the file's record. */
  reconcile(id: string): Promise<FileRecord | undefined> {
    const { catalog } = this.context;
    return this.turns.take(async () => {
      for (;;) {
        const copy = this.copies.get(id);
        const record = await catalog.read(id);
        if (record?.holders.length) {
          if (copy?.kind === 'pinned' && !this.isListed(record)) await copy.unpin().catch(unanswered);
          return record;
        }
        // Deleting the first step of an `add` stops its second from landing late.
        if (record && copy?.kind === 'pinned' && !(await catalog.delete(record))) continue;
        if (copy) await this.copies.delete(copy);
        return undefined;
      }
    }, id);
  }

  private isListed({ holders }: FileRecord): boolean {
    return holders.some(({ id }) => id === this.context.rpc.self.id);
  }

  private async fetchAndList(id: string, onChunk: (bytes: number) => void): Promise<PinAnswer> {
    const { context } = this;
    try {
      return await Transfer.run(context.runtime, undefined, async (transfer) => {
        const record = await context.catalog.find(id);
        if (!record) return { kind: 'failed' };
        const copy = await this.copies.borrow(record, transfer, true);
        if (!copy) return { kind: 'full' };
        if (!copy.isSound) {
          const download = await Download.open(context, record, transfer, { copy, isPinning: true });
          await download.fill(onChunk);
        }
        return { kind: (await this.turns.take(() => this.enlist(copy, undefined), id)) ? 'pinned' : 'failed' };
      });
    } catch (error) {
      unanswered(error);
      if (!hasCode(error, 'STORAGE', 'INVALID_ARGUMENT')) return { kind: 'failed' };
      context.runtime.logger.info({ file: id, reason: error.message }, 'Could not keep a copy of a file');
      return { kind: 'full' };
    }
  }

  /** Only an `add`, which gives `copies`, may make the record: a repair must not bring back a file that was removed. */
  private async enlist(copy: Copy, copies: number | undefined): Promise<boolean> {
    const { catalog, rpc, zone } = this.context;
    const self = { id: rpc.self.id, address: rpc.self.address, zone };
    if (!copy.isWhole) return false;
    if (!copy.isSound) await copy.pin();
    try {
      for (;;) {
        const record = await catalog.read(copy.id);
        if (copies === undefined && !record?.holders.length) return false;
        if (!record) {
          await catalog.begin(copy.id, copy.size);
          continue;
        }
        const holders = [...record.holders.filter(({ id }) => id !== self.id), self];
        const listed = { ...record, holders, copies: Math.max(record.copies, copies ?? 0) };
        if (await catalog.replace(listed)) return true;
      }
    } finally {
      this.onPinned(copy.id);
    }
  }
}
