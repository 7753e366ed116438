import TinyQueue from 'tinyqueue';
import type { Timer } from '../../core/ports.ts';

class Event implements Timer {
  constructor(
    readonly at: number,
    readonly order: number,
    public run: (() => void) | undefined,
  ) {}

  cancel(): void {
    this.run = undefined;
  }
}

interface Waiter {
  readonly deadline: number;
  fail(error: unknown): void;
}

const smallestBatch = 16;
const largestBatch = 1024;

/** Virtual time. It passes only while somebody waits in `run`. Events at one instant keep their order. */
export class Scheduler {
  now = 0;
  /** How many events have run. */
  events = 0;
  private scheduled = 0;
  private readonly queue = new TinyQueue<Event>([], (a, b) => a.at - b.at || a.order - b.order);
  private readonly waiters = new Set<Waiter>();
  private deadline = Number.POSITIVE_INFINITY;
  private queuedSteps = 0;
  private batch = smallestBatch;

  at(time: number, run: () => void): Timer {
    const event = new Event(Math.max(time, this.now), this.scheduled++, run);
    this.queue.push(event);
    return event;
  }

  after(delayMs: number, run: () => void): Timer {
    return this.at(this.now + delayMs, run);
  }

  /** Calls may overlap and nest. An event that throws fails all of them. */
  run<T>(promise: PromiseLike<T>, limitMs: number): Promise<T> {
    return new Promise((resolve, reject) => {
      const leaving =
        <V>(settle: (outcome: V) => void) =>
        (outcome: V): void => {
          this.waiters.delete(waiter);
          this.findDeadline();
          settle(outcome);
        };
      const waiter: Waiter = { deadline: this.now + limitMs, fail: leaving(reject) };
      this.waiters.add(waiter);
      this.findDeadline();
      promise.then(leaving(resolve), waiter.fail);
      this.batch = smallestBatch;
      this.queueSteps();
    });
  }

  private findDeadline(): void {
    this.deadline = Number.POSITIVE_INFINITY;
    for (const { deadline } of this.waiters) this.deadline = Math.min(this.deadline, deadline);
  }

  // Node settles all promises between two immediates, and runs a whole batch of them in one turn of its loop.
  private queueSteps(): void {
    if (this.queuedSteps > 0 || this.waiters.size === 0) return;
    for (; this.queuedSteps < this.batch; this.queuedSteps++) setImmediate(this.step);
    this.batch = Math.min(largestBatch, this.batch * 2);
  }

  private readonly step = (): void => {
    this.queuedSteps--;
    if (this.waiters.size === 0) return;
    try {
      this.runNext();
    } catch (error) {
      for (const waiter of this.waiters) waiter.fail(error);
    }
    this.queueSteps();
  };

  private runNext(): void {
    let event = this.queue.peek();
    for (; event && !event.run; event = this.queue.peek()) this.queue.pop();
    if (!event) throw new Error(`The simulation is stuck at ${this.now} ms: no events remain, yet a promise waits.`);
    if (event.at > this.deadline) {
      this.now = this.deadline;
      const error = new Error(`The simulation reached its time limit at ${this.now} ms, yet a promise waits.`);
      for (const waiter of this.waiters) if (waiter.deadline <= this.now) waiter.fail(error);
      return;
    }
    this.queue.pop();
    this.now = event.at;
    this.events++;
    event.run?.();
  }
}
