import { WeftnetError } from '../core/errors.ts';
import type { Runtime } from '../core/tasks.ts';

/** Gets the outcome of one request, exactly once, and possibly before `request` returns. */
export interface Waiter<Answer> {
  /** On the monotonic clock. */
  readonly deadline: number;
  /** An earlier one, for as long as the request still waits for a link. */
  readonly linkDeadline?: number;
  resolve(answer: Answer): void;
  reject(error: WeftnetError): void;
}

export interface Swept {
  /** `elapsedMs` leaves out the time that this process itself was stalled. Returns whether to be called again. */
  sweep(now: number, elapsedMs: number): boolean;
}

const sweepMs = 50;

/** The one timer that enforces every deadline of a node, so that a request costs no timer of its own. */
export class Sweeper {
  private readonly busy = new Set<Swept>();
  private armed = false;

  constructor(private readonly runtime: Runtime) {}

  add(swept: Swept): void {
    this.busy.add(swept);
    if (!this.armed) this.arm();
  }

  private arm(): void {
    const { clock, tasks } = this.runtime;
    const armedAt = clock.now();
    this.armed = true;
    tasks.after(sweepMs, () => {
      const now = clock.now();
      for (const swept of [...this.busy]) {
        this.busy.delete(swept);
        if (swept.sweep(now, Math.min(now - armedAt, 2 * sweepMs))) this.busy.add(swept);
      }
      this.armed = false;
      if (this.busy.size > 0) this.arm();
    });
  }
}

/** Requests that await something, by number. */
export class Pending<T extends { readonly waiter: Waiter<never> }> {
  private readonly entries = new Map<number, T>();
  private last = 0;

  get size(): number {
    return this.entries.size;
  }

  add(entry: T): number {
    // Small numbers are short on the wire, and stay unboxed.
    do this.last = (this.last % 0x3fff_ffff) + 1;
    while (this.entries.has(this.last));
    this.entries.set(this.last, entry);
    return this.last;
  }

  peek(number: number): T | undefined {
    return this.entries.get(number);
  }

  take(number: number): T | undefined {
    const entry = this.entries.get(number);
    this.entries.delete(number);
    return entry;
  }

  takeAll(except?: ReadonlySet<number>): T[] {
    return [...this.entries.keys()].flatMap((number) => (except?.has(number) ? [] : [this.take(number) as T]));
  }

  expire(now: number, code: 'UNAVAILABLE' | 'OUTCOME_UNKNOWN', address: string): void {
    let error: WeftnetError | undefined;
    const late: number[] = [];
    for (const [number, { waiter }] of this.entries) {
      const isUnsentAndLate = code === 'UNAVAILABLE' && (waiter.linkDeadline ?? Number.POSITIVE_INFINITY) <= now;
      if (waiter.deadline <= now || isUnsentAndLate) late.push(number);
    }
    for (const number of late) {
      error ??= new WeftnetError(code, `${address} did not answer in time.`);
      this.take(number)?.waiter.reject(error);
    }
  }
}
