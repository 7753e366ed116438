import { abortable, onAbort } from './abort.ts';
import { WeftnetError } from './errors.ts';
import type { Timer } from './ports.ts';
import type { Runtime } from './tasks.ts';
import { timeoutOf, type WaitOptions } from './wait-options.ts';

/** One time limit for a call that takes several steps. Pass it to each step as its options. */
export class Deadline implements WaitOptions {
  readonly signal: AbortSignal | undefined;
  private readonly totalMs: number;
  private readonly endsAt: number;

  constructor(
    private readonly runtime: Runtime,
    options: WaitOptions | undefined,
  ) {
    this.totalMs = timeoutOf(options);
    this.endsAt = runtime.clock.now() + this.totalMs;
    this.signal = options?.signal;
  }

  /** Never 0, so that a last step fails with its own, more exact, error. */
  get timeoutMs(): number {
    return Math.max(1, Math.ceil(this.endsAt - this.runtime.clock.now()));
  }

  get hasPassed(): boolean {
    return this.runtime.clock.now() >= this.endsAt;
  }

  /** Waits for something that writes nothing. `late` completes "Gave up after 10000 ms:". */
  wait<T>(promise: Promise<T>, late: string | (() => string)): Promise<T> {
    const { tasks } = this.runtime;
    let timer: Timer;
    let unlisten: () => void;
    const bounded = new Promise<T>((resolve, reject) => {
      if (tasks.stopped) reject(tasks.signal.reason);
      const giveUp = (): void => {
        const why = typeof late === 'string' ? late : late();
        reject(new WeftnetError('UNAVAILABLE', `Gave up after ${this.totalMs} ms: ${why}.`));
      };
      timer = tasks.after(this.timeoutMs, giveUp);
      unlisten = onAbort(tasks.signal, () => reject(tasks.signal.reason));
      promise.then(resolve, reject);
    });
    // The promise may be the user's own, and never settle.
    return abortable(bounded, this.signal).finally(() => {
      timer.cancel();
      unlisten();
    });
  }
}
