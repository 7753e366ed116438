import { nothing } from '../core/codec.ts';
import { WeftnetError } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';
import { Allowance } from './allowance.ts';
import type { Cursor, FrameSink, FrameStream } from './frame-stream.ts';
import { failure, frames, goodbye, hasRoom, tooLarge } from './frames.ts';
import type { Handlers } from './handlers.ts';
import type { Identity } from './hello.ts';
import type { Method, Notice } from './messages.ts';
import { Pending, tooMuchWaiting, type Waiter } from './pending.ts';
import { Responder } from './responder.ts';
import type { Sweeper, Swept } from './sweeper.ts';

/** A link with a request outstanding is asked for a sign of life this often, and is given up if it stays silent. */
const pingAfterMs = 500;
const doubtAfterMs = 1200;
const giveUpAfterMs = 2000;

/** From this many prompt requests unanswered, those that gather wait for an answer and then leave together. */
const gatherFrom = 8;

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
  private readonly responder: Responder;
  private readonly allowances = { prompt: new Allowance(true), call: new Allowance(false) };

  constructor(
    private readonly stream: FrameStream,
    private readonly owner: LinkOwner,
    readonly peer: Identity,
    readonly dialled: boolean,
    readonly relayed: boolean,
  ) {
    this.responder = new Responder(this, stream, owner.handlers);
    stream.sink = this;
  }

  get isBusy(): boolean {
    return this.pending.size > 0 || this.responder.isBusy;
  }

  get queuedBytes(): number {
    return this.stream.queuedBytes;
  }

  get isDoubted(): boolean {
    return this.silentMs >= doubtAfterMs;
  }

  request<Body, Answer>(method: Method<Body, Answer>, body: Body, waiter: Waiter<Answer>): void {
    const allowance = method.queue && this.allowances[method.queue];
    const refusal = allowance?.refusal();
    if (this.stream.isClosed) {
      waiter.reject(new WeftnetError('UNAVAILABLE', `The connection to ${this.peer.address} is closed.`));
    } else if (!hasRoom(this.stream, method.lane, this.pending.size)) {
      waiter.reject(tooMuchWaiting(this.peer.address));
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
    if (!hasRoom(this.stream, notice.lane) || this.stream.isClosed) return false;
    this.used = true;
    return this.stream.send(notice.lane, frames.notice, 0, notice.id, notice.body, body);
  }

  close(): void {
    // In the last lane, so that it arrives only if every answer before it has.
    this.stream.send('bulk', frames.goodbye, 0, 0, goodbye, this.responder.begun);
    this.stream.close();
  }

  frame(kind: number, number: number, id: number, cursor: Cursor): void {
    if (kind === frames.request) this.responder.serve(number, id, cursor);
    else if (kind === frames.answer) {
      // Decoded before it is taken, so that a malformed answer still fails its request as the link closes.
      const request = this.pending.peek(number);
      const answer = request?.method.answer.decode(cursor);
      request?.allowance?.answered();
      if (request?.method.queue === 'prompt') this.stream.stopWaiting();
      this.pending.take(number)?.waiter.resolve(answer);
    } else if (kind === frames.notice) this.responder.deliver(id, cursor);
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

  private signal(kind: number): void {
    this.stream.send('control', kind, 0, 0, nothing, undefined);
  }
}
