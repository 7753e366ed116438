import { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Cursor, FrameStream } from './frame-stream.ts';
import { failure, frames, hasRoom, tooLarge } from './frames.ts';
import { type Handlers, notServing } from './handlers.ts';
import type { Link } from './link.ts';
import type { Method } from './messages.ts';

/** The side of a link that runs the peer's requests and notices. */
export class Responder {
  private readonly running = new Set<number>();
  private runningBytes = 0;
  /** Its handler may be what closes the link. */
  private lastServed = 0;

  constructor(
    private readonly link: Link,
    private readonly stream: FrameStream,
    private readonly handlers: Handlers,
  ) {}

  get isBusy(): boolean {
    return this.running.size > 0;
  }

  /** The requests that may have run without being answered. */
  get begun(): number[] {
    return [this.lastServed, ...this.running];
  }

  deliver(id: number, cursor: Cursor): void {
    const { handlers, link } = this;
    const route = handlers.find(id);
    if (!route || 'answer' in route.message) return;
    const body = route.message.body.decode(cursor);
    try {
      route.handler(body, link.peer, link);
    } catch (error) {
      handlers.report(error);
    }
  }

  serve(number: number, id: number, cursor: Cursor): void {
    const { handlers, link } = this;
    const route = handlers.find(id);
    if (!route || !('answer' in route.message)) return this.fail(number, notServing());
    const method = route.message;
    const isSwamped = this.runningBytes > limits.maxQueuedBytes && method.lane !== 'control';
    if (isSwamped || !hasRoom(this.stream, method.lane, this.running.size)) {
      return this.fail(number, new WeftnetError('OVERLOADED', 'The node has too many answers waiting to be sent.'));
    }
    const bytes = cursor.end - cursor.start;
    const body = method.body.decode(cursor);
    this.lastServed = number;
    try {
      const answer = route.handler(body, link.peer, link);
      if (answer instanceof Promise) this.answerLater(number, method, answer, bytes);
      else this.answer(number, method, answer);
    } catch (error) {
      this.fail(number, handlers.report(error));
    }
  }

  private answerLater(
    number: number,
    method: Method<unknown, unknown>,
    promise: Promise<unknown>,
    bytes: number,
  ): void {
    this.running.add(number);
    this.runningBytes += bytes;
    const end = (answer: unknown, error?: unknown): void => {
      this.runningBytes -= bytes;
      try {
        if (error) throw error;
        if (!hasRoom(this.stream, method.lane))
          throw new WeftnetError('OUTCOME_UNKNOWN', 'The node had no room to send its answer.');
        this.answer(number, method, answer);
      } catch (thrown) {
        this.fail(number, this.handlers.report(thrown));
      }
      this.running.delete(number);
    };
    promise.then(end, (error: unknown) => end(undefined, error ?? new Error(`${method.name} failed`)));
  }

  private answer(number: number, method: Method<unknown, unknown>, answer: unknown): void {
    if (!this.stream.send(method.lane, frames.answer, number, 0, method.answer, answer))
      throw tooLarge(`The answer to ${method.name}`);
  }

  private fail(number: number, error: WeftnetError): void {
    // A peer that asks and never reads would otherwise fill memory with refusals.
    if (this.stream.queuedBytes > 2 * limits.maxQueuedBytes) this.link.close();
    else this.stream.send('normal', frames.failure, number, 0, failure, error);
  }
}
