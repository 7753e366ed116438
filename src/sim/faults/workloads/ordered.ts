import type { WaitOptions } from '../../../core/wait-options.ts';
import type { OrderedCollection } from '../../../records/types.ts';
import type { Query } from '../../check/ordered.ts';
import { Records, scanned } from './records.ts';
import type { Caller, Workload, WorkloadContext } from './workload.ts';

const searches = {
  floor: (key: string): Query => ({ lte: key, reverse: true }),
  lower: (key: string): Query => ({ lt: key, reverse: true }),
  ceiling: (key: string): Query => ({ gte: key }),
  higher: (key: string): Query => ({ gt: key }),
};

/**
 * Writes go round and round a circle of keys, and clears follow them. So each range fills and splits, empties and
 * retires, and is then written again, while stray writes meet its buckets as they freeze.
 */
class Ordered extends Records {
  private readonly keyCount: number;
  private readonly stride: number;
  private head = 0;

  constructor(context: WorkloadContext) {
    super(context, 'ordered');
    this.keyCount = context.dice.scale(8, 40);
    this.stride = context.dice.pick([1, -1]) / context.dice.scale(2, 8);
  }

  override step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    const wait = { timeoutMs: dice.scale(200, 10_000) };
    const prefix = dice.chance(0.2) ? this.anyKey().slice(0, -1) : '';
    if (dice.chance(0.06)) return this.clear(caller, wait);
    if (dice.chance(0.08)) return this.query(caller, prefix, wait);
    if (dice.chance(0.1)) return this.search(caller, prefix, wait);
    if (dice.chance(0.4)) return this.actOn(caller, dice.chance(0.4) ? this.anyKey() : this.keyAt(this.head), wait);
    this.head += this.stride;
    return this.put(caller, this.keyAt(this.head), undefined, wait);
  }

  override async finish(caller: Caller): Promise<void> {
    await this.scan(caller, '', {}, { reverse: this.context.dice.chance(0.5) });
    await this.put(caller, this.anyKey(), undefined, {});
  }

  protected override open({ client }: Caller): OrderedCollection<string> {
    return client.ordered(this.name);
  }

  private keyAt(position: number): string {
    const index = ((Math.floor(position) % this.keyCount) + this.keyCount) % this.keyCount;
    return `key/${String(index).padStart(2, '0')}`;
  }

  private anyKey(): string {
    return this.keyAt(this.context.dice.below(this.keyCount));
  }

  /** Everything on one side of the writers, mostly. */
  private clear(caller: Caller, wait: WaitOptions): Promise<void> {
    const { dice } = this.context;
    const head = this.keyAt(this.head);
    const query = dice.pick([
      { lt: head },
      { gt: head },
      { lt: head },
      { gt: head },
      { gte: this.anyKey(), lte: head },
    ]);
    return this.record(caller, { operation: 'clear', key: '', query }, () =>
      this.open(caller).clear({ ...wait, ...query }),
    );
  }

  private query(caller: Caller, prefix: string, wait: WaitOptions): Promise<void> {
    const { dice } = this.context;
    const [low, high] = [this.anyKey(), this.anyKey()].sort();
    return this.scan(caller, prefix, wait, {
      ...dice.pick([{}, { gt: low }, { gte: low }]),
      ...dice.pick([{}, { lt: high }, { lte: high }]),
      reverse: dice.chance(0.5),
      limit: dice.chance(0.4) ? dice.scale(1, 8) : undefined,
    });
  }

  private search(caller: Caller, prefix: string, wait: WaitOptions): Promise<void> {
    const form = this.context.dice.pick(Object.keys(searches) as (keyof typeof searches)[]);
    const key = this.anyKey();
    const query = { ...searches[form](key), limit: 1 };
    return this.record(caller, { operation: 'scan', key: prefix, query }, async () => {
      const entry = await this.open(caller)[form](key, { ...wait, prefix });
      return entry ? [scanned(entry)] : [];
    });
  }
}

export const orderedWorkload = (context: WorkloadContext): Workload => new Ordered(context);
