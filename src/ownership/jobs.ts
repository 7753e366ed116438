import { onAbort } from '../core/abort.ts';
import { WeftnetError } from '../core/errors.ts';
import { backoffMs, type Runtime } from '../core/tasks.ts';
import { contains } from '../shards/range.ts';
import type { Tenure, Tenures } from './tenures.ts';
import type { Tenancy } from './types.ts';

/** Makes the first pause about a quarter of a second. */
const firstBackoffStep = 6;
const maxRestartPauseMs = 10_000;

interface Job {
  readonly key: string;
  readonly place: string;
  readonly work: (tenancy: Tenancy) => unknown;
  /** Of its latest run. */
  lost?: AbortController;
}

/** Work that runs whenever this node owns its key. */
export class Jobs {
  private readonly jobs = new Set<Job>();
  private running = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly tenures: Pick<Tenures, 'all' | 'holds'>,
  ) {}

  get isIdle(): boolean {
    return this.running === 0;
  }

  /** Gives the function that stops it for good. */
  add(job: Job): () => void {
    this.jobs.add(job);
    this.runtime.tasks.soon(() => {
      for (const tenure of this.tenures.all) this.offer(job, tenure);
    });
    return () => {
      this.jobs.delete(job);
      job.lost?.abort(new WeftnetError('CLOSED', 'The job was stopped.'));
    };
  }

  gained(tenure: Tenure): void {
    for (const job of this.jobs) this.offer(job, tenure);
  }

  private offer(job: Job, tenure: Tenure): void {
    if (!contains(tenure, job.place) || !this.tenures.holds(tenure)) return;
    if (!this.jobs.has(job) || job.lost?.signal.aborted === false) return;
    const lost = new AbortController();
    job.lost = lost;
    tenure.isKnown = true;
    const unlisten = onAbort(tenure.lost, () => lost.abort(tenure.lost.reason));
    lost.signal.addEventListener('abort', unlisten);
    this.runtime.tasks.spawn(() => this.run(job, { fence: tenure.fence, lost: lost.signal }));
  }

  /** Work that fails is started again, since no other node will while this one owns the key. */
  private async run({ key, work }: Job, tenancy: Tenancy): Promise<void> {
    const { tasks, random, logger } = this.runtime;
    for (let failures = firstBackoffStep; !tenancy.lost.aborted; failures++) {
      this.running++;
      try {
        return void (await work(tenancy));
      } catch (err) {
        if (!tenancy.lost.aborted) logger.error({ err, key }, 'The work for an owned key failed, and will start again');
      } finally {
        this.running--;
      }
      await tasks.sleep(backoffMs(random, failures, maxRestartPauseMs));
    }
  }
}
