import type { Store, WriteOptions } from '../../../records/types.ts';
import { type CounterCall, checkCounters } from '../../check/counters.ts';
import { type Caller, drawStore, type Opener, type Workload, type WorkloadContext } from './workload.ts';

const name = 'counters';
/** Each operation that may or may not have happened doubles the checker's work, so a key takes only so many. */
const maxUndecided = 6;

type Run = (store: Store<number>, key: string, amount: number, options: WriteOptions) => Promise<unknown>;

const operations = {
  get: async (store, key, _, options) => (await store.get(key, options)) ?? null,
  increment: (store, key, amount, options) => store.increment(key, amount, options),
  update: (store, key, amount, options) => store.update(key, (old = 0) => old + amount, options),
  put: async (store, key, amount, options) => void (await store.put(key, amount, options)),
  touch: (store, key, _, options) => store.touch(key, { ...options, ttlMs: options.ttlMs as number }),
  delete: (store, key, _, options) => store.delete(key, options),
} satisfies Record<string, Run>;

const amounts: Record<string, number> = { increment: 1, update: 100, put: 10_000 };
const mix = [
  'get',
  'get',
  'increment',
  'increment',
  'increment',
  'update',
  'update',
  'put',
  'touch',
  'delete',
] as const;

/** Callers count on a few keys, with TTLs on some operations, and with fences that rise and are sometimes stale. */
class Counters implements Workload {
  private readonly lanes = [0, 1].map((index) => ({ key: `counter/${index}`, undecided: 0 }));
  private readonly keys = this.lanes.map(({ key }) => key);
  private fence: number;
  private readonly open: Opener<number>;

  constructor(private readonly context: WorkloadContext) {
    this.open = drawStore(context, name);
    // A fence outlives its record, so these start above any that an earlier workload has left.
    this.fence = 1 + Math.floor(context.history.now());
  }

  async step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    const at = dice.below(this.lanes.length);
    let lane = this.lanes[at] as (typeof this.lanes)[number];
    if (lane.undecided >= maxUndecided) {
      lane = { key: `counter/${this.keys.length}`, undecided: 0 };
      this.lanes[at] = lane;
      this.keys.push(lane.key);
    }
    if (dice.chance(0.1)) this.fence++;
    const operation = dice.pick(mix);
    const hasTtl = operation === 'touch' || (operation in amounts && dice.chance(0.3));
    const options = {
      timeoutMs: dice.scale(200, 10_000),
      fence: dice.chance(0.5) ? this.fence - dice.pick([0, 0, 1]) : undefined,
      ttlMs: hasTtl ? dice.scale(30, 2000) : undefined,
    };
    lane.undecided++;
    if ((await this.record(caller, operation, lane.key, options)) !== 'unknown') lane.undecided--;
  }

  async finish(caller: Caller): Promise<void> {
    await Promise.all(this.keys.map((key) => this.record(caller, 'get', key, {})));
  }

  check(): string[] {
    const { history, wereClocksTrue } = this.context;
    return checkCounters(history.of(name), wereClocksTrue());
  }

  tidy({ client }: Caller): Promise<void> {
    return this.open(client).clear();
  }

  private async record(
    { process, client }: Caller,
    operation: keyof typeof operations,
    key: string,
    options: WriteOptions,
  ): Promise<string> {
    const { fence, ttlMs } = options;
    const call: CounterCall = { process, store: name, operation, key, value: amounts[operation], fence, ttlMs };
    const run = (): Promise<unknown> => operations[operation](this.open(client), key, call.value ?? 0, options);
    return (await this.context.history.record(call, run)).outcome;
  }
}

export const countersWorkload = (context: WorkloadContext): Workload => new Counters(context);
