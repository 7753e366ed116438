import { hasCode, messageOf, unanswered, WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { echo } from '../../peers/peers.ts';
import { askMember } from '../../peers/verdict.ts';
import type { FileContext } from '../context.ts';
import { chunkBytes } from '../manifest.ts';
import { secure } from '../messages.ts';
import type { OnFileProgress } from '../types.ts';
import type { Input } from './input.ts';
import type { Transfer } from './transfer.ts';
import { Upload } from './upload.ts';

const pauseMs = 100;
const maxTries = 3;
const freeSpace = 'Free some disk space, remove files, or raise `fileQuotaBytes`.';

interface FirstCopy {
  readonly id: string;
  readonly size: number;
  readonly node: Peer;
  readonly upload: string;
}

/** One call of `add`: gives the file to a node, and then has it copied to others. */
export class Addition {
  private mayExist = false;
  private mostSentBytes = 0;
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
      for (let tries = 1; ; tries++) {
        const first = await this.storeFirstCopy();
        if (!(await this.awaitCopies(first, this.input.size !== undefined && tries < maxTries))) continue;
        this.report(first.size, first.size);
        return { id: first.id, size: first.size };
      }
    } catch (error) {
      if (!this.mayExist || !(this.transfer.isOver || hasCode(error, 'UNAVAILABLE'))) throw error;
      const message = `The file may be stored, with too few copies so far. Add it again. ${messageOf(error)}`;
      throw new WeftnetError('OUTCOME_UNKNOWN', message, { cause: error });
    }
  }

  private async storeFirstCopy(): Promise<FirstCopy> {
    const { context, transfer, input } = this;
    const since = context.runtime.clock.now();
    const untried: Peer[] = [];
    const tried = new Set<string>();
    let isFull = false;
    // A stream cannot be read again, so it goes to a node that is nearly full only if all are.
    let leastBytes = input.size ?? chunkBytes;
    for (;;) {
      transfer.check(since, 'no node takes the file. Check the seeds and the network.');
      const node = untried.shift() ?? (await this.anyMember());
      if (!node) continue;
      const upload = new Upload(context, transfer, node, leastBytes);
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
      if (isFull && !isSpent && untried.length === 0 && leastBytes > (input.size ?? 0)) leastBytes = 0;
      else if (isFull && (isSpent || untried.length === 0)) {
        const who = isSpent ? `${node.address} has no` : 'No node has';
        throw new WeftnetError('STORAGE', `${who} room for the file. ${freeSpace}`);
      }
      if (isSpent)
        throw new WeftnetError('UNAVAILABLE', `${node.address} went away, and a stream cannot be read again.`);
      if (untried.length > 0) continue;
      tried.clear();
      await this.pause();
    }
  }

  /**
   * If the first holder dies, it may take the only copy along. Then this resolves to false if the add `mayStartOver`,
   * and otherwise has another member make do with the copies that there are.
   */
  private async awaitCopies({ id, size, node: first, upload }: FirstCopy, mayStartOver: boolean): Promise<boolean> {
    const { transfer } = this;
    const { rpc, runtime } = this.context;
    const since = runtime.clock.now();
    let mostMovedBytes = 0;
    for (let node: Peer | undefined = first; ; node ??= await this.anyMember()) {
      transfer.check(since, "too few nodes take a copy. Check the mesh's status.");
      const reply = node && (await transfer.wait(askMember(runtime.clock, rpc, node, secure, { id, upload })));
      if (reply?.kind === 'dead' && mayStartOver) return false;
      const standing = reply?.kind === 'answer' ? reply.answer : undefined;
      if (standing?.kind === 'secure' && standing.copies > 0) return true;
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
    // Sending the same bytes to one node after another gets nowhere.
    if (bytes > this.mostSentBytes) this.transfer.progressed();
    this.mostSentBytes = Math.max(this.mostSentBytes, bytes);
    this.report(bytes / this.copies, this.input.size);
  }

  private report(doneBytes: number, totalBytes: number | undefined): void {
    this.reportedBytes = Math.max(this.reportedBytes, Math.floor(doneBytes));
    this.onProgress?.(this.reportedBytes, totalBytes);
  }
}
