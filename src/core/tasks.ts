import { abortable } from './abort.ts';
import { unanswered, WeftnetError } from './errors.ts';
import type { Clock, Logger, Random, Timer } from './ports.ts';

/** A task that repeats. */
export interface Periodic {
  /** Runs it now, or straight after the run that is under way. */
  hurry(): void;
}

/** What every part of a node is given to live on. */
export interface Runtime {
  readonly clock: Clock;
  readonly random: Random;
  readonly logger: Logger;
  readonly tasks: Tasks;
}

const ignore = (): void => {};
export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/**
 * The owner of a node's background work. `stop` ends all of it. A task that fails because a peer did not answer
 * simply ends; any other failure goes to `onFatal` and never to the host process.
 */
export class Tasks {
  private readonly controller = new AbortController();
  private readonly timers = new Set<Timer>();
  readonly signal: AbortSignal = this.controller.signal;

  constructor(
    private readonly clock: Clock,
    private readonly random: Random,
    private readonly onFatal: (error: unknown) => void,
  ) {}

  get stopped(): boolean {
    return this.signal.aborted;
  }

  stop(reason = new WeftnetError('CLOSED', 'This Weftnet node or client is closed.')): void {
    this.controller.abort(reason);
    for (const timer of this.timers) timer.cancel();
    this.timers.clear();
  }

  fail(error: unknown): void {
    if (!this.stopped) this.onFatal(error);
  }

  /** Runs `work` now, without waiting for it. */
  spawn(work: () => unknown): void {
    if (this.stopped) return;
    try {
      const result = work();
      if (result instanceof Promise) result.catch(this.ended);
    } catch (error) {
      this.ended(error);
    }
  }

  soon(work: () => unknown): void {
    this.clock.soon(() => this.spawn(work));
  }

  after(delayMs: number, work: () => unknown): Timer {
    if (this.stopped) return { cancel: ignore };
    const timer = this.clock.after(delayMs, () => {
      this.timers.delete(timer);
      this.spawn(work);
    });
    this.timers.add(timer);
    return {
      cancel: () => {
        timer.cancel();
        this.timers.delete(timer);
      },
    };
  }

  /** Repeats `work`, never overlapping itself. Each pause varies by a tenth, so that nodes do not fall into step. */
  every(periodMs: number | (() => number), work: () => unknown): Periodic {
    let timer: Timer | undefined;
    let hurried = false;
    const pause = (): void => {
      const baseMs = typeof periodMs === 'number' ? periodMs : periodMs();
      timer = this.after(hurried ? 0 : baseMs * (0.9 + 0.2 * this.random.fraction()), run);
    };
    const run = (): Promise<unknown> | undefined => {
      timer = undefined;
      hurried = false;
      let result: unknown;
      try {
        result = work();
      } finally {
        if (!(result instanceof Promise)) pause();
      }
      return result instanceof Promise ? result.finally(pause) : undefined;
    };
    pause();
    return {
      hurry: () => {
        if (hurried) return;
        hurried = true;
        if (!timer) return;
        timer.cancel();
        pause();
      },
    };
  }

  /** Rejects with `CLOSED` on `stop`. */
  sleep(delayMs: number): Promise<void> {
    return abortable(new Promise((resolve) => this.after(delayMs, resolve as () => void)), this.signal);
  }

  /** Settles as `promise` does, or resolves to nothing if that takes longer. The work itself goes on. */
  within<T>(limitMs: number, promise: Promise<T>): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const timer = this.after(limitMs, () => resolve(undefined));
      promise.then(resolve, reject).finally(timer.cancel);
    });
  }

  /** Repeats `attempt`, with pauses that double up to `maxPauseMs`, until it gives something or throws. */
  async retry<T>(attempt: () => T | undefined | Promise<T | undefined>, maxPauseMs = 250): Promise<T> {
    for (let failures = 0; ; failures++) {
      const result = await attempt();
      if (result !== undefined) return result;
      await this.sleep(backoffMs(this.random, failures, maxPauseMs));
    }
  }

  private readonly ended = (error: unknown): void => {
    try {
      unanswered(error);
      if ((error as WeftnetError).code === 'STORAGE') this.fail(error);
    } catch {
      this.fail(error);
    }
  };
}

export function backoffMs(random: Random, failures: number, maxPauseMs: number): number {
  return Math.min(maxPauseMs, 4 * 2 ** failures) * (0.5 + 0.5 * random.fraction());
}
