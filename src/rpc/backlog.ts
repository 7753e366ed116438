import { WeftnetError } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';

/** After about this much of users' work, the event loop gets a turn for heartbeats and timers. */
const sliceMs = 20;
/** Well within the default timeout, so that what is taken on is answered while its caller still waits. */
const expectedWaitMs = 3000;
/** A sudden burst is taken on before its cost is known. What is left of it by now has probably been given up. */
export const longestWaitMs = 8000;
export const maxWaiting = 2 ** 17;
const maxWaitingBytes = 64 * 2 ** 20;
/** What is left of the measured pace after each slice. */
const memory = 0.95;
/** A longer turn is a stall of the whole process, and says little of what requests cost. */
const longestTurnMs = 250;
/** Reading the clock costs a twentieth of a cheap request, so it is skipped while they come this fast. */
const briskMs = 0.1;
const skippedReadings = 7;

interface Waiting {
  readonly since: number;
  readonly bytes: number;
  run(): unknown;
  resolve(answer: unknown): void;
  reject(error: unknown): void;
}

/** Users' requests that came faster than the node can run them. Busy must never look dead, so they wait their turn. */
export class Backlog {
  private readonly refusal = new WeftnetError('OVERLOADED', 'The node has more work than it can do. Send less.');
  /** Two stacks make a queue. */
  private arrived: Waiting[] = [];
  private next: Waiting[] = [];
  private bytes = 0;
  private sliceBeganAt = Number.NEGATIVE_INFINITY;
  private isTurnAwaited = false;
  private readAt = Number.NEGATIVE_INFINITY;
  private skips = 0;
  /** Lately, and only since the queue was last empty. */
  private ran = 0;
  private tookMs = 0;

  /** `hasRoom` is for requests whose cost comes later than their running. Call `resume` when it may have changed. */
  constructor(
    private readonly clock: Clock,
    private readonly hasRoom: () => boolean = () => true,
  ) {}

  private get size(): number {
    return this.arrived.length + this.next.length;
  }

  /** Whether a request may run at once. If not, it must be added. */
  mayRun(): boolean {
    if (this.size > 0 || !this.hasRoom()) return false;
    if (this.skips-- > 0) return true;
    const now = this.clock.now();
    this.skips = now - this.readAt < briskMs ? skippedReadings : 0;
    this.readAt = now;
    if (now - this.sliceBeganAt < sliceMs) return true;
    if (this.isTurnAwaited) return false;
    this.beginSlice(now);
    return true;
  }

  add<T>(run: () => T | Promise<T>, bytes = 0): Promise<T> {
    if (this.size >= maxWaiting || (bytes > 0 && this.bytes >= maxWaitingBytes)) throw this.refusal;
    if (this.size * this.tookMs > expectedWaitMs * this.ran) throw this.refusal;
    this.bytes += bytes;
    return new Promise((resolve, reject) =>
      this.arrived.push({ since: this.clock.now(), bytes, run, resolve, reject }),
    );
  }

  resume(): void {
    if (this.size > 0 && !this.isTurnAwaited) this.awaitTurn();
  }

  private beginSlice(now: number): void {
    this.sliceBeganAt = now;
    this.awaitTurn();
  }

  private awaitTurn(): void {
    this.isTurnAwaited = true;
    this.clock.soon(() => this.turn());
  }

  private turn(): void {
    const { clock } = this;
    this.isTurnAwaited = false;
    if (this.size === 0) {
      this.ran = 0;
      this.tookMs = 0;
      return;
    }
    if (!this.hasRoom()) return;
    const now = clock.now();
    // The whole turn counts, since the rest of it is mostly what the requests have set going.
    if (this.ran > 0) this.tookMs = memory * this.tookMs + Math.min(longestTurnMs, now - this.sliceBeganAt);
    this.ran *= memory;
    this.readAt = now;
    this.beginSlice(now);
    do this.runOldest(now);
    while (this.size > 0 && this.hasRoom() && clock.now() - now < sliceMs);
  }

  private runOldest(now: number): void {
    if (this.next.length === 0) [this.next, this.arrived] = [this.arrived.reverse(), this.next];
    const { since, bytes, run, resolve, reject } = this.next.pop() as Waiting;
    this.bytes -= bytes;
    if (now - since > longestWaitMs) return reject(this.refusal);
    this.ran++;
    try {
      resolve(run());
    } catch (error) {
      reject(error);
    }
  }
}
