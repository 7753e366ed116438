import { WeftnetError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';

/** Hears of each operation as it ends. */
export type Observer = (method: string, tookMs: number, error: unknown) => void;

/** The operations that a node or client has under way. A caller that never awaits must not fill its memory. */
export class Workload {
  running = 0;
  readonly observers: Observer[] = [];
  private bytes = 0;

  /** Counts one more in either case, and gives an error if it should go no further. */
  begin(bytes: number): WeftnetError | undefined {
    const isFull = this.running >= limits.maxRunningOperations || this.bytes > limits.maxRunningBytes;
    this.running++;
    this.bytes += bytes;
    return isFull ? new WeftnetError('OVERLOADED', 'Too many calls are under way. Await some first.') : undefined;
  }

  end(bytes: number): void {
    this.running--;
    this.bytes -= bytes;
  }

  /** Counts a wait that comes before an operation. */
  async during<T>(bytes: number, wait: () => Promise<T>): Promise<T> {
    const refusal = this.begin(bytes);
    try {
      if (refusal) throw refusal;
      return await wait();
    } finally {
      this.end(bytes);
    }
  }
}
