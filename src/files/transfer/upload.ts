import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { askMember } from '../../peers/verdict.ts';
import type { Method } from '../../rpc/messages.ts';
import type { FileContext } from '../context.ts';
import * as messages from '../messages.ts';
import type { Input } from './input.ts';
import type { Transfer } from './transfer.ts';

const keepOpenEveryMs = 5000;
const callTimeoutMs = 60_000;
const pauseMs = 100;

type Stored = { kind: 'stored'; id: string; size: number };
const lost: messages.Refusal = { kind: 'lost', others: [] };

/** One try at giving a file to one node, which hashes it and becomes its first holder. */
export class Upload {
  readonly name: string;
  /** From then on the input has been touched, and from `isCommitting` on the file may exist. */
  isSending = false;
  isCommitting = false;

  constructor(
    private readonly context: FileContext,
    private readonly transfer: Transfer,
    private readonly node: Peer,
    /** The room that the node must have before the input is touched. */
    private readonly leastBytes: number,
  ) {
    this.name = context.runtime.random.hex(32);
  }

  async run(input: Input, copies: number, onSent: (bytes: number) => void): Promise<Stored | messages.Refusal> {
    const { rpc, runtime } = this.context;
    const { name: upload, node } = this;
    const reservation = { upload, size: this.leastBytes };
    // The caller's stream may pause for longer than the node would wait.
    const keepOpen = (): unknown => {
      timer = runtime.tasks.after(keepOpenEveryMs, keepOpen);
      return rpc.call(node, messages.reserve, reservation);
    };
    let timer = runtime.tasks.after(keepOpenEveryMs, keepOpen);
    try {
      const reserved = await this.ask(messages.reserve, reservation);
      if (reserved.kind !== 'taken') return reserved;
      const size = await this.send(input, onSent);
      if (typeof size !== 'number') return size;
      this.isCommitting = true;
      for (const since = runtime.clock.now(); ; await this.transfer.wait(runtime.tasks.sleep(pauseMs))) {
        this.transfer.check(since, "the file's record could not be written. Check the mesh's status.");
        const answer = await this.ask(messages.commit, { upload, size, copies });
        if (answer.kind !== 'again') return answer.kind === 'stored' ? { ...answer, size } : answer;
      }
    } finally {
      timer.cancel();
      rpc.call(node, messages.endUpload, upload).catch(unanswered);
    }
  }

  /** Gives the size, once the node has all of it. */
  private async send(input: Input, onSent: (bytes: number) => void): Promise<number | messages.Refusal> {
    const { transfer } = this;
    const { clock } = this.context.runtime;
    const chunks = input.chunks();
    const running: Promise<messages.UploadAnswer>[] = [];
    let size = 0;
    let sentBytes = 0;
    const append = async (index: number, bytes: Uint8Array): Promise<messages.UploadAnswer> => {
      const sentAt = clock.now();
      const answer = await this.ask(messages.append, { upload: this.name, index, bytes });
      transfer.paced(clock.now() - sentAt);
      sentBytes += bytes.length;
      if (answer.kind === 'taken') onSent(sentBytes);
      return answer;
    };
    this.isSending = true;
    try {
      for (let index = 0; ; index++) {
        const { done, value } = await transfer.wait(chunks.next());
        if (!done) {
          size += value.length;
          running.push(append(index, value));
          running.at(-1)?.catch(() => {});
        }
        while (running.length >= (done ? 1 : transfer.window)) {
          const answer = await (running.shift() as Promise<messages.UploadAnswer>);
          if (answer.kind !== 'taken') return answer;
        }
        if (done) return size;
      }
    } finally {
      // Not awaited: a stream that has gone silent would never answer.
      chunks.return(undefined).catch(() => {});
    }
  }

  /** Every message of an upload is safe to repeat. */
  private async ask<Body, Answer>(method: Method<Body, Answer>, body: Body): Promise<Answer | messages.Refusal> {
    const { rpc, runtime } = this.context;
    const { transfer, node } = this;
    const since = runtime.clock.now();
    for (;;) {
      const asked = askMember(runtime.clock, rpc, node, method, body, callTimeoutMs);
      let reply: Awaited<typeof asked> | undefined;
      while (!reply) {
        reply = await transfer.wait(runtime.tasks.within(pauseMs, asked));
        if (reply?.kind !== 'answer') transfer.check(since, `${node.address} does not take the file.`);
      }
      if (reply.kind !== 'unsure') return reply.kind === 'answer' ? reply.answer : lost;
      await transfer.wait(runtime.tasks.sleep(pauseMs));
    }
  }
}
