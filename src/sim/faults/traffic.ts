import type { MeshClient } from '../../node/mesh-client.ts';
import { drawWorkloads } from './workloads/registry.ts';
import type { Caller, Workload, WorkloadContext } from './workloads/workload.ts';

/** A caller goes on while some of its calls hang, so that one shard that is down does not idle the others. */
const maxCallsAtOnce = 4;

/** Runs some of the workloads through nodes and clients. */
export class Traffic {
  private readonly workloads: Workload[];
  private isStopped = false;

  constructor(
    private readonly context: WorkloadContext,
    private readonly violated: (what: string) => void,
    /** Between two calls of one caller. */
    private readonly longestPauseMs: number,
  ) {
    this.workloads = drawWorkloads(context.dice).map((create) => create(context));
  }

  /** It runs on the caller's own clock, and so pauses and dies with it. No workload slows another down. */
  drive(process: string, client: MeshClient): void {
    for (const workload of this.workloads) {
      let running = 0;
      const next = (): void => {
        if (this.isStopped) return;
        client.runtime.tasks.after(this.context.dice.scale(2, this.longestPauseMs), next);
        if (running >= maxCallsAtOnce) return;
        running++;
        workload
          .step({ process, client })
          .catch((error: Error) => this.violated(`unexpected error: ${error.stack}`))
          .finally(() => running--);
      };
      next();
    }
  }

  stop(): void {
    this.isStopped = true;
  }

  async finish(callers: readonly Caller[]): Promise<void> {
    const { operations } = this.context.history;
    const before = operations.length;
    await Promise.all(callers.flatMap((caller) => this.workloads.map((workload) => workload.finish(caller))));
    const failed = operations.slice(before).find(({ outcome }) => outcome === 'failed' || outcome === 'unknown');
    if (failed) this.violated(`failure after recovery: ${JSON.stringify(failed)}`);
  }

  check(): string[] {
    return this.workloads.flatMap((workload) => workload.check());
  }
}
