import type { MeshClient } from '../../node/mesh-client.ts';
import type { Caller, Workload, WorkloadContext, WorkloadFactory } from './workloads/workload.ts';

/** A caller goes on while some of its calls hang, so that one shard that is down does not idle the others. */
const maxCallsAtOnce = 4;

/** Runs workloads through nodes and clients. */
export class Traffic {
  private readonly workloads: Workload[];
  private readonly steps = new Set<Promise<unknown>>();
  private isStopped = false;

  constructor(
    workloads: readonly WorkloadFactory[],
    private readonly context: WorkloadContext,
    private readonly violated: (what: string) => void,
    /** Between two calls of one caller. */
    private readonly longestPauseMs: number,
  ) {
    this.workloads = workloads.map((create) => create(context));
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
        const step: Promise<unknown> = workload
          .step({ process, client })
          .catch((error: Error) => this.violated(`unexpected error: ${error.stack}`))
          .finally(() => this.steps.delete(step) && running--);
        this.steps.add(step);
      };
      next();
    }
  }

  /** Resolves once the running steps have ended, which is never if a caller has crashed. */
  stop(): Promise<unknown> {
    this.isStopped = true;
    return Promise.all(this.steps);
  }

  async finish(callers: readonly Caller[]): Promise<void> {
    const { operations } = this.context.history;
    const before = operations.length;
    await Promise.all(callers.flatMap((caller) => this.workloads.map((workload) => workload.finish(caller))));
    const failed = operations.slice(before).find(({ outcome }) => outcome === 'failed' || outcome === 'unknown');
    if (failed) this.violated(`failure after recovery: ${JSON.stringify(failed)}`);
  }

  async tidy(caller: Caller): Promise<void> {
    await Promise.all(this.workloads.map((workload) => workload.tidy(caller)));
  }

  check(): string[] {
    return this.workloads.flatMap((workload) => workload.check());
  }
}
