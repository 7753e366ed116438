import { unanswered } from '../../core/errors.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { WeftnetNode } from '../types.ts';

/** The node of a subfolder that has lost its worker, run for the time being by another worker. */
export class StandIn {
  /** `failed` has stopped by itself. `drained` holds nothing that the mesh needs. */
  state: 'running' | 'drained' | 'failed' = 'running';
  private readonly stopping = new AbortController();
  private readonly started: Promise<WeftnetNode | undefined>;

  constructor(
    private readonly runtime: Runtime,
    start: (signal: AbortSignal) => Promise<WeftnetNode>,
    drainAt: number,
  ) {
    this.started = start(this.stopping.signal).catch((error: unknown) => this.failed(error));
    runtime.tasks.after(drainAt - runtime.clock.now(), () => this.drain());
    void this.started.then((node) => node?.closed).then((error) => error && this.failed(error));
  }

  async close(): Promise<void> {
    this.stopping.abort();
    await (await this.started)?.close();
  }

  private async drain(): Promise<void> {
    const node = await this.started;
    if (!node || this.stopping.signal.aborted) return;
    this.runtime.logger.info({ id: node.id }, 'Draining a subfolder that has no worker');
    await this.runtime.tasks.retry(async () => {
      if (this.stopping.signal.aborted || this.state === 'failed') return true;
      if (!(await node.drain().then(() => true, unanswered))) return undefined;
      this.state = 'drained';
      return true;
    }, 1000);
  }

  private failed(err: unknown): undefined {
    if (this.stopping.signal.aborted) return;
    this.state = 'failed';
    this.runtime.logger.warn({ err }, 'A stand-in for a worker stopped');
  }
}
