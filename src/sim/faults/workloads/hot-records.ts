import type { Store } from '../../../records/types.ts';
import type { Call } from '../../check/history.ts';
import { checkRecords } from '../../check/records.ts';
import { type Caller, drawStore, type Opener, type Workload, type WorkloadContext } from './workload.ts';

const name = 'hot-records';
/** Enough reads in a row to borrow a key, and then to use the copy. */
const burst = 5;

/** Everybody reads a key or two in bursts, so that copies are out whenever a write or a fault comes. */
class HotRecords implements Workload {
  private readonly keys: string[];
  private readonly writeChance: number;
  private values = 0;
  /** A burst that went on would pass for one of the last reads, none of which may be left unanswered. */
  private isOver = false;
  private readonly open: Opener<number>;

  constructor(private readonly context: WorkloadContext) {
    this.open = drawStore(context, name);
    this.keys = context.dice.pick([['a'], ['a', 'b']]);
    this.writeChance = context.dice.pick([0.03, 0.1, 0.2]);
  }

  async step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    const key = dice.pick(this.keys);
    const wait = { timeoutMs: dice.scale(200, 10_000) };
    if (!dice.chance(this.writeChance)) {
      for (let left = dice.chance(0.2) ? burst : 1; left > 0 && !this.isOver; left--)
        await this.get(caller, key, wait.timeoutMs);
    } else if (dice.chance(0.8)) {
      const value = ++this.values;
      await this.record(caller, { operation: 'put', key, value }, (store) => store.put(key, value, wait));
    } else if (dice.chance(0.5)) {
      await this.record(caller, { operation: 'delete', key }, (store) => store.delete(key, wait));
    } else await this.record(caller, { operation: 'clear', key: '' }, (store) => store.clear(wait));
  }

  async finish(caller: Caller): Promise<void> {
    this.isOver = true;
    for (const key of this.keys) await this.get(caller, key);
  }

  check(): string[] {
    return checkRecords(this.context.history.of(name));
  }

  tidy({ client }: Caller): Promise<void> {
    return this.open(client).clear();
  }

  private get(caller: Caller, key: string, timeoutMs?: number): Promise<void> {
    const read = async (store: Store<number>): Promise<unknown> => (await store.get(key, { timeoutMs })) ?? null;
    return this.record(caller, { operation: 'get', key }, read);
  }

  private async record(
    { process, client }: Caller,
    call: Omit<Call, 'process' | 'store'>,
    run: (store: Store<number>) => Promise<unknown>,
  ): Promise<void> {
    await this.context.history.record({ process, store: name, ...call }, () => run(this.open(client)));
  }
}

export const hotRecordsWorkload = (context: WorkloadContext): Workload => new HotRecords(context);
