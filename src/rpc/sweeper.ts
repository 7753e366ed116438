import type { Runtime } from '../core/tasks.ts';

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
