import { WeftnetError } from '../core/errors.ts';

const leastRequests = 64;
/** Slowly, so that few are refused each time that the peer's limit is met again. */
const growthPerAnswer = 1 / 8;
const holdsForMs = 5000;
/** A queue is judged once it has been this long for this time, and is too long if it would take `slowMs` to answer. */
const longQueue = 1024;
const judgeAfterMs = 500;
const slowMs = 3000;

/**
 * How many requests of one kind may await a peer that has refused some, or answers too slowly. Refusing a small request
 * costs a node about as much as serving it, so the excess is refused by its sender.
 */
export class Allowance {
  pending = 0;
  /** One for all, since making an error costs more than the rest of a request. */
  private error: WeftnetError | undefined;
  private requests = Number.POSITIVE_INFINITY;
  private holdsMs = 0;
  /** Whether it has refused a request since the last answer. It lasts for as long as both happen. */
  private isInUse = false;
  private longForMs = 0;
  private answers = 0;

  /** With `isPrompt`, slow answers are a sign of overload too. */
  constructor(private readonly isPrompt: boolean) {}

  /** Nothing if one more may be sent. */
  refusal(): WeftnetError | undefined {
    if (this.pending < this.requests) return undefined;
    this.isInUse = true;
    return this.error;
  }

  refused(message: string, requests = this.pending): WeftnetError {
    if (this.error?.message !== message) this.error = new WeftnetError('OVERLOADED', message);
    this.requests = Math.max(leastRequests, requests);
    this.holdsMs = holdsForMs;
    return this.error;
  }

  answered(): void {
    this.answers++;
    if (this.holdsMs <= 0) return;
    this.requests += growthPerAnswer;
    if (this.isInUse) this.holdsMs = holdsForMs;
    this.isInUse = false;
  }

  /** Called as time passes. */
  pass(elapsedMs: number): void {
    const { pending } = this;
    this.holdsMs = pending > 0 ? this.holdsMs - elapsedMs : 0;
    if (this.holdsMs <= 0) this.requests = Number.POSITIVE_INFINITY;
    if (!this.isPrompt) return;
    this.longForMs += elapsedMs;
    if (pending >= longQueue && this.longForMs < judgeAfterMs) return;
    const inTime = (this.answers * slowMs) / this.longForMs;
    if (pending >= longQueue && pending > inTime)
      this.refused('The node answers more slowly than it is asked. Send less.', inTime / 2);
    this.longForMs = 0;
    this.answers = 0;
  }
}
