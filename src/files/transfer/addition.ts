import { hasCode, messageOf, unanswered, WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { echo } from '../../peers/peers.ts';
import type { FileContext } from '../context.ts';
import { secure } from '../messages.ts';
import type { OnFileProgress } from '../types.ts';
import type { Input } from './input.ts';
import type { Transfer } from './transfer.ts';
import { Upload } from './upload.ts';

const pauseMs = 100;
const freeSpace = 'Free some disk space, remove files, or raise `fileQuotaBytes`.';

/** One call of `add`: gives the file to a node, and then has it copied to others. */
export class Addition {
  private mayExist = false;
  private reportedBytes = 0;

  constructor(
    private readonly context: FileContext,
    private readonly transfer: Transfer,
    private readonly input: Input,
    private readonly copies: number,
    private readonly onProgress: OnFileProgress | undefined,
  ) {}

  async run(): Promise<{ id: string; size: number }> {
    try {
      this.onProgress?.(0, this.input.size);
      const { id, size, node, upload } = await this.storeFirstCopy();
      await this.awaitCopies(id, size, node, upload);
      this.report(size, size);
      return { id, size };
    } catch (error) {
      if (!this.mayExist || !(this.transfer.isOver || hasCode(error, 'UNAVAILABLE'))) throw error;
      const message = `The file may be stored, with too few copies so far. Add it again. ${messageOf(error)}`;
      throw new WeftnetError('OUTCOME_UNKNOWN', message, { cause: error });
    }
  }

  private async storeFirstCopy(): Promise<{ id: string; size: number; node: Peer; upload: string }> {
    const { context, transfer, input } = this;
    const since = context.runtime.clock.now();
    const untried: Peer[] = [];
    const tried = new Set<string>();
    let isFull = false;
    for (;;) {
      transfer.check(since, 'no node takes the file. Check the seeds and the network.');
      const node = untried.shift() ?? (await this.anyMember());
      if (!node) continue;
      const upload = new Upload(context, transfer, node);
      const outcome = await upload
        .run(input, this.copies, (bytes) => this.sent(bytes))
        .finally(() => {
          this.mayExist ||= upload.isCommitting;
        });
      if (outcome.kind === 'stored') return { ...outcome, node, upload: upload.name };
      isFull ||= outcome.kind === 'full';
      tried.add(node.id);
      const fresh = outcome.others.filter(({ id }) => !tried.has(id));
      for (const { id } of fresh) tried.add(id);
      untried.push(...fresh);
      const isSpent = upload.isSending && input.size === undefined;
      if (isFull && (isSpent || untried.length === 0)) {
        throw new WeftnetError(
          'STORAGE',
          `${isSpent ? `${node.address} has no` : 'No node has'} room for the file. ${freeSpace}`,
        );
      }
      if (isSpent)
        throw new WeftnetError('UNAVAILABLE', `${node.address} went away, and a stream cannot be read again.`);
      if (untried.length === 0) await this.pause();
    }
  }

  /** Any member can see to the copies, so the first holder need not last. */
  private async awaitCopies(id: string, size: number, first: Peer, upload: string): Promise<void> {
    const { transfer } = this;
    const { rpc, runtime } = this.context;
    const since = runtime.clock.now();
    let mostMovedBytes = 0;
    for (let node: Peer | undefined = first; ; node ??= await this.anyMember()) {
      transfer.check(since, "too few nodes take a copy. Check the mesh's status.");
      const standing = node && (await transfer.wait(rpc.call(node, secure, { id, upload }).catch(unanswered)));
      if (standing?.kind === 'secure' && standing.copies > 0) return;
      if (standing?.kind === 'absent')
        throw new WeftnetError('CONFLICT', 'The file was removed while it was being added.');
      if (standing?.kind === 'full') {
        const message = `The file ${id} has ${standing.copies} of ${this.copies} copies, and no other node has room.`;
        throw new WeftnetError('STORAGE', `${message} ${freeSpace}`);
      }
      if (standing?.kind === 'working') {
        if (standing.movedBytes > mostMovedBytes) transfer.progressed();
        mostMovedBytes = Math.max(mostMovedBytes, standing.movedBytes);
        this.report((size * (1 + standing.share * (this.copies - 1))) / this.copies, size);
        continue;
      }
      mostMovedBytes = 0;
      if (!standing) node = undefined;
      await this.pause();
    }
  }

  private async anyMember(): Promise<Peer | undefined> {
    const { rpc, gateway } = this.context;
    const found = gateway((member) => rpc.call(member, echo, undefined).then(() => member));
    return (await this.transfer.wait(found.catch(unanswered))) ?? (await this.pause());
  }

  private pause(): Promise<undefined> {
    return this.transfer.wait(this.context.runtime.tasks.sleep(pauseMs)).then(() => undefined);
  }

  private sent(bytes: number): void {
    this.transfer.progressed();
    this.report(bytes / this.copies, this.input.size);
  }

  private report(doneBytes: number, totalBytes: number | undefined): void {
    this.reportedBytes = Math.max(this.reportedBytes, Math.floor(doneBytes));
    this.onProgress?.(this.reportedBytes, totalBytes);
  }
}
