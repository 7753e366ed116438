import type { Runtime } from '../core/tasks.ts';
import { invalid, requireFunction } from '../records/arguments.ts';
import { placeOf } from '../records/layout.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { contains } from '../shards/range.ts';
import type { Shards } from '../shards/shards.ts';
import { Calls } from './calls.ts';
import { Jobs } from './jobs.ts';
import { lookupMethod } from './protocol.ts';
import { type Tenure, Tenures } from './tenures.ts';
import type { OwnershipChange, Tenancy } from './types.ts';

type Listener = (change: OwnershipChange) => unknown;

/** How long a closing node waits for handlers that are running, and then for jobs that have been told to stop. */
const callsGraceMs = 10_000;
const jobsGraceMs = 1000;

/** A node as the owner of keys: the calls that it runs, the jobs that it keeps going, and its `ownership` event. */
export class Owner {
  private readonly tenures: Tenures;
  private readonly calls: Calls;
  private readonly jobs: Jobs;
  private readonly listeners = new Set<Listener>();

  constructor(
    private readonly runtime: Runtime,
    rpc: Rpc,
    { host, service }: Pick<Shards, 'host' | 'service'>,
    handlers: Readonly<Record<string, unknown>>,
    node: unknown,
  ) {
    this.tenures = new Tenures(runtime, host, {
      gained: (tenure) => {
        this.emit('gained', tenure);
        this.jobs.gained(tenure);
      },
      lost: (tenure) => this.emit('lost', tenure),
    });
    this.jobs = new Jobs(runtime, this.tenures);
    this.calls = new Calls(runtime.clock, rpc, host, service, this.tenures, handlers, node);
    runtime.tasks.signal.addEventListener('abort', () => this.calls.cancel('The node has stopped.'));
    rpc.handle(lookupMethod, (request) => {
      const replica = host.find(request.shard);
      const tenure = replica && this.tenures.of(replica);
      if (!tenure || !contains(tenure, request.place)) return service.redirect(request);
      return { kind: 'answer' as const, answer: { owner: rpc.self, fence: tenure.fence } };
    });
  }

  /** Whether none of the user's handlers or jobs is running. */
  get isIdle(): boolean {
    return this.calls.isIdle && this.jobs.isIdle;
  }

  own(key: string, work: (tenancy: Tenancy) => unknown): () => void {
    return this.jobs.add({ key, place: placeOf(key), work });
  }

  listen(event: string, listener: Listener, isWanted: boolean): void {
    if (event !== 'ownership') throw invalid('The event', "'ownership'", event);
    requireFunction(listener, 'The listener');
    if (isWanted) this.listeners.add(listener);
    else this.listeners.delete(listener);
  }

  /** Takes no more calls, lets `handOver` move the keys, and waits for what is still running. */
  async close(handOver: () => Promise<void>): Promise<void> {
    const { clock, tasks } = this.runtime;
    const until = (isDone: () => boolean, endsAt: number): Promise<unknown> =>
      tasks.retry(() => isDone() || clock.now() >= endsAt || undefined, 10);
    const callsEndAt = clock.now() + callsGraceMs;
    this.calls.close();
    await handOver();
    await until(() => this.calls.isIdle, callsEndAt);
    this.calls.cancel('The node is closing.');
    this.tenures.close();
    await until(() => this.isIdle, clock.now() + jobsGraceMs);
  }

  private emit(type: OwnershipChange['type'], tenure: Tenure): void {
    if (this.listeners.size === 0) return;
    tenure.isKnown = true;
    const change = { type, fence: tenure.fence, includes: (key: string) => contains(tenure, placeOf(key)) };
    const tell = async (listener: Listener): Promise<unknown> => listener(change);
    for (const listener of [...this.listeners]) {
      tell(listener).catch((err: unknown) => this.runtime.logger.error({ err }, 'An ownership listener failed'));
    }
  }
}
