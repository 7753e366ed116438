import { WeftnetError } from '../../core/errors.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Transfer } from './transfer.ts';

const maxWaiting = 1024;
const lookEveryMs = 250;

/** Bounds how many transfers run at once, since each holds a window of chunks in memory. The rest take turns. */
export class Seats {
  private readonly waiting = new Set<() => void>();
  private taken = 0;
  private movedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly runtime: Runtime,
    private readonly count: number,
    private readonly verb: string,
  ) {}

  /** The transfer keeps its seat until it ends. Its time limit runs only while the queue stands still. */
  async take(transfer: Transfer): Promise<void> {
    const { clock, tasks } = this.runtime;
    if (this.taken < this.count) return this.seat(transfer);
    if (this.waiting.size >= maxWaiting) throw this.overloaded();
    const since = clock.now();
    const seated = new Promise<true>((resolve) => {
      const admit = (): void => {
        this.seat(transfer);
        resolve(true);
      };
      this.waiting.add(admit);
      transfer.hold(() => this.waiting.delete(admit));
    });
    while (!(await transfer.wait(tasks.within(lookEveryMs, seated)))) {
      if (clock.now() - Math.max(since, this.movedAt) >= transfer.options.timeoutMs) throw this.overloaded();
    }
  }

  private seat(transfer: Transfer): void {
    this.taken++;
    transfer.hold(() => {
      this.taken--;
      this.movedAt = this.runtime.clock.now();
      const [admit] = this.waiting;
      if (admit && this.waiting.delete(admit)) admit();
    });
  }

  private overloaded(): WeftnetError {
    const message = `This process is already ${this.verb} ${this.count} files, so nothing was done. Let some finish first.`;
    return new WeftnetError('OVERLOADED', message);
  }
}
