import { abortable, onAbort } from '../../core/abort.ts';
import { WeftnetError } from '../../core/errors.ts';
import type { Runtime } from '../../core/tasks.ts';
import { timeoutOf, type WaitOptions } from '../../core/wait-options.ts';

/** 8 MiB, which fills a gigabit link at 60 ms. */
const maxWindow = 16;
/** Chunks that take longer are queueing somewhere, and heartbeats with them. */
const queueingMs = 250;

/** One piece of long work: what ends it, how long it may go without progress, and how much it may have in flight. */
export class Transfer {
  /** In chunks. */
  window = 4;
  /** For the calls that are part of it. */
  readonly options: { readonly signal: AbortSignal; readonly timeoutMs: number };
  private readonly controller = new AbortController();
  private readonly releases: (() => void)[] = [];
  private progressAt: number;

  constructor(
    private readonly runtime: Runtime,
    options?: WaitOptions,
    stop?: AbortSignal,
  ) {
    this.options = { signal: this.controller.signal, timeoutMs: timeoutOf(options) };
    this.progressAt = runtime.clock.now();
    for (const signal of [options?.signal, stop, runtime.tasks.signal]) {
      if (signal?.aborted) this.end(signal.reason);
      else if (signal) this.hold(onAbort(signal, () => this.end(signal.reason)));
    }
  }

  static async run<T>(
    runtime: Runtime,
    options: WaitOptions | undefined,
    work: (transfer: Transfer) => Promise<T>,
  ): Promise<T> {
    const transfer = new Transfer(runtime, options);
    try {
      transfer.options.signal.throwIfAborted();
      return await work(transfer);
    } finally {
      transfer.end();
    }
  }

  get isOver(): boolean {
    return this.controller.signal.aborted;
  }

  end(reason: unknown = new WeftnetError('CLOSED', 'The transfer is over.')): void {
    this.controller.abort(reason);
    for (const release of this.releases.splice(0)) release();
  }

  /** Runs `release` when it ends, or now if it has. */
  hold(release: () => void): void {
    if (this.isOver) release();
    else this.releases.push(release);
  }

  wait<T>(promise: Promise<T>): Promise<T> {
    return abortable(promise, this.controller.signal);
  }

  progressed(): void {
    this.progressAt = this.runtime.clock.now();
  }

  /** A chunk got through, in this much more than the round trip. */
  paced(tookMs: number): void {
    this.window = tookMs > queueingMs ? Math.max(1, this.window - 1) : Math.min(maxWindow, this.window + 1);
  }

  /** Time before `since` does not count: the caller's own stream may have been what was slow. */
  check(since: number, trouble: string): void {
    const { signal, timeoutMs } = this.options;
    signal.throwIfAborted();
    if (this.runtime.clock.now() - Math.max(since, this.progressAt) < timeoutMs) return;
    throw new WeftnetError('UNAVAILABLE', `No progress for ${timeoutMs} ms: ${trouble}`);
  }

  /** Runs a window of steps at once, and gives their results in order. Nothing starts while the taker is behind. */
  async *inOrder<T>(from: number, to: number, step: (index: number) => Promise<T>): AsyncGenerator<T> {
    const running: Promise<T>[] = [];
    for (let next = from; next < to || running.length > 0; ) {
      this.options.signal.throwIfAborted();
      while (next < to && running.length < this.window) {
        const result = step(next++);
        // It is awaited in its turn, or never if the taker stops first.
        result.catch(() => {});
        running.push(result);
      }
      yield await this.wait(running.shift() as Promise<T>);
    }
  }
}
