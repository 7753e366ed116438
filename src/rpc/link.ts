import { array, nothing, oneOf, string, struct, uint } from '../core/codec.ts';
import { type ErrorCode, errorCodes, WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Clock } from '../core/ports.ts';
import { Allowance } from './allowance.ts';
import type { Cursor, FrameSink, FrameStream } from './frame-stream.ts';
import { type Handlers, notServing } from './handlers.ts';
import type { Identity } from './hello.ts';
import type { Method, Notice } from './messages.ts';
import { Pending, type Sweeper, type Swept, type Waiter } from './pending.ts';

const frames = { request: 1, answer: 2, failure: 3, notice: 4, ping: 5, pong: 6, goodbye: 7 } as const;
/** The requests that were begun and may not have been answered. No other unanswered one was, or will be, handled. */
const goodbye = array(uint);
const failure = struct<{ code: ErrorCode; message: string }>({ code: oneOf(errorCodes), message: string });

/** A link with a request outstanding is asked for a sign of life this often, and is given up if it stays silent. */
const pingAfterMs = 500;
const doubtAfterMs = 1200;
const giveUpAfterMs = 2000;

/** From this many prompt requests unanswered, those that gather wait for an answer and then leave together. */
const gatherFrom = 8;

const tooLarge = (what: string): WeftnetError =>
  new WeftnetError(
    'TOO_LARGE',
    `${what} is larger than the ${limits.maxFrameBytes / 2 ** 20} MiB that one message holds.`,
  );

interface Request {
  readonly method: Method<never, unknown>;
  readonly waiter: Waiter<unknown>;
  readonly allowance: Allowance | undefined;
}

export interface LinkOwner {
  readonly clock: Clock;
  readonly handlers: Handlers;
  readonly sweeper: Sweeper;
  linkDoubted(link: Link): void;
  linkClosed(link: Link): void;
}

/** Requests and notices, both ways, over one greeted connection. */
export class Link implements FrameSink, Swept {
  /** Cleared by the owner to find out whether the link is idle. */
  used = true;
  private readonly pending = new Pending<Request>();
  private watched = false;
  private silentMs = 0;
  private pinged = false;
  private pongedAt = 0;
  private readonly running = new Set<number>();
  private runningBytes = 0;
  /** Its handler may be what closes the link. */
  private lastServed = 0;
  private readonly allowances = { prompt: new Allowance(true), call: new Allowance(false) };

  constructor(
    private readonly stream: FrameStream,
    private readonly owner: LinkOwner,
    readonly peer: Identity,
    readonly dialled: boolean,
    readonly relayed: boolean,
  ) {
    stream.sink = this;
  }

  get isBusy(): boolean {
    return this.pending.size > 0 || this.running.size > 0;
  }

  get queuedBytes(): number {
    return this.stream.queuedBytes;
  }

  get isDoubted(): boolean {
    return this.silentMs >= doubtAfterMs;
  }

  private get isFull(): boolean {
    return this.stream.queuedBytes > limits.maxQueuedBytes;
  }

  request<Body, Answer>(method: Method<Body, Answer>, body: Body, waiter: Waiter<Answer>): void {
    const allowance = method.queue && this.allowances[method.queue];
    const refusal = allowance?.refusal();
    if (this.stream.isClosed) {
      waiter.reject(new WeftnetError('UNAVAILABLE', `The connection to ${this.peer.address} is closed.`));
    } else if (this.isFull || this.pending.size >= limits.maxPendingRequests) {
      waiter.reject(new WeftnetError('OVERLOADED', `Too much is waiting for ${this.peer.address}. Send less at once.`));
    } else if (refusal) {
      waiter.reject(refusal);
    } else {
      const number = this.pending.add({ method: method as Method<never, unknown>, waiter, allowance });
      if (!this.stream.queue(method.lane, frames.request, number, method.id, method.body, body))
        return this.pending.take(number)?.waiter.reject(tooLarge(`The request ${method.name}`));
      if (method.gathers && this.allowances.prompt.pending > gatherFrom) this.stream.flushLater();
      else this.stream.flushSoon();
      if (this.watched) return;
      this.watched = true;
      this.owner.sweeper.add(this);
    }
  }

  /** False if it was dropped. */
  notify<Body>(notice: Notice<Body>, body: Body): boolean {
    if (this.isFull || this.stream.isClosed) return false;
    this.used = true;
    return this.stream.send(notice.lane, frames.notice, 0, notice.id, notice.body, body);
  }

  close(): void {
    // In the last lane, so that it arrives only if every answer before it has.
    this.stream.send('bulk', frames.goodbye, 0, 0, goodbye, [this.lastServed, ...this.running]);
    this.stream.close();
  }

  frame(kind: number, number: number, id: number, cursor: Cursor): void {
    if (kind === frames.request) this.serve(number, id, cursor);
    else if (kind === frames.answer) {
      // Decoded before it is taken, so that a malformed answer still fails its request as the link closes.
      const request = this.pending.peek(number);
      const answer = request?.method.answer.decode(cursor);
      request?.allowance?.answered();
      if (request?.method.queue === 'prompt') this.stream.stopWaiting();
      this.pending.take(number)?.waiter.resolve(answer);
    } else if (kind === frames.notice) this.deliver(id, cursor);
    else if (kind === frames.failure) {
      const { code, message } = failure.decode(cursor);
      const request = this.pending.take(number);
      const refusal = code === 'OVERLOADED' ? request?.allowance?.refused(message) : undefined;
      request?.waiter.reject(refusal ?? new WeftnetError(code, message));
    } else if (kind === frames.goodbye) this.partWith(new Set(goodbye.decode(cursor)));
    else if (kind === frames.ping) this.signal(frames.pong);
    else if (kind !== frames.pong) throw new RangeError(`Unknown frame kind ${kind}`);
  }

  heard(midFrame: boolean): void {
    this.used = true;
    this.silentMs = 0;
    this.pinged = false;
    // The sender's own ping is stuck behind the large frame that it is sending over a slow link.
    if (midFrame && this.owner.clock.now() - this.pongedAt > pingAfterMs) {
      this.pongedAt = this.owner.clock.now();
      this.signal(frames.pong);
    }
  }

  closed(): void {
    this.owner.linkClosed(this);
    if (this.pending.size === 0) return;
    const error = new WeftnetError('OUTCOME_UNKNOWN', `The connection to ${this.peer.address} was lost.`);
    for (const { waiter } of this.pending.takeAll()) waiter.reject(error);
  }

  sweep(now: number, elapsedMs: number): boolean {
    const wasDoubted = this.isDoubted;
    // Silence outlives the request that met it, or a run of short deadlines would keep a dead link for ever.
    if (this.pending.size > 0 || this.pinged) this.silentMs += elapsedMs;
    this.pending.expire(now, 'OUTCOME_UNKNOWN', this.peer.address);
    for (const allowance of Object.values(this.allowances)) allowance.pass(elapsedMs);
    if (this.silentMs >= giveUpAfterMs) this.close();
    else if (this.isDoubted && !wasDoubted) this.owner.linkDoubted(this);
    else if (this.silentMs >= pingAfterMs && !this.pinged) {
      this.pinged = true;
      this.signal(frames.ping);
    }
    this.watched = !this.stream.isClosed && (this.pending.size > 0 || this.pinged);
    return this.watched;
  }

  /** A request that crossed the goodbye on the wire did not run, so even one that must not run twice can be retried. */
  private partWith(begun: Set<number>): void {
    const unheard = this.pending.takeAll(begun);
    this.close();
    const error = new WeftnetError('UNAVAILABLE', `${this.peer.address} closed the connection.`);
    for (const { waiter } of unheard) waiter.reject(error);
  }

  private deliver(id: number, cursor: Cursor): void {
    const { handlers } = this.owner;
    const route = handlers.find(id);
    if (!route) return;
    const body = route.message.body.decode(cursor);
    try {
      route.handler(body, this.peer, this);
    } catch (error) {
      handlers.report(error);
    }
  }

  private serve(number: number, id: number, cursor: Cursor): void {
    const { handlers } = this.owner;
    const route = handlers.find(id);
    if (!route || !('answer' in route.message)) return this.fail(number, notServing());
    const isSwamped = this.runningBytes > limits.maxQueuedBytes && route.message.lane !== 'control';
    if (this.isFull || isSwamped || this.running.size >= limits.maxPendingRequests) {
      return this.fail(number, new WeftnetError('OVERLOADED', 'The node has too many answers waiting to be sent.'));
    }
    const method = route.message;
    const bytes = cursor.end - cursor.start;
    const body = method.body.decode(cursor);
    this.lastServed = number;
    try {
      const answer = route.handler(body, this.peer, this);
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
        if (this.isFull) throw new WeftnetError('OUTCOME_UNKNOWN', 'The node had no room to send its answer.');
        this.answer(number, method, answer);
      } catch (thrown) {
        this.fail(number, this.owner.handlers.report(thrown));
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
    if (this.stream.queuedBytes > 2 * limits.maxQueuedBytes) this.close();
    else this.stream.send('normal', frames.failure, number, 0, failure, error);
  }

  private signal(kind: number): void {
    this.stream.send('control', kind, 0, 0, nothing, undefined);
  }
}
