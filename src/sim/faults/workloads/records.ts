import type { WaitOptions } from '../../../core/wait-options.ts';
import type { Entry, Store } from '../../../records/types.ts';
import type { Call } from '../../check/history.ts';
import { checkRecords, type ScannedEntry } from '../../check/records.ts';
import type { Caller, Workload, WorkloadContext } from './workload.ts';

const name = 'records';

/** Values are numbers that never repeat, padded to size, so that each read names the write that it saw. */
const seen = ({ value, version }: Entry<string>): Omit<ScannedEntry, 'key'> => ({ value: Number(value), version });

/** Callers fight over a few hot keys, and add cold ones that make the shards grow and split. */
class Records implements Workload {
  private readonly hotKeys: string[];
  private readonly versions = new Map<string, number>();
  private coldKeys = 0;
  private values = 0;

  constructor(private readonly context: WorkloadContext) {
    this.hotKeys = Array.from({ length: context.dice.scale(2, 8) }, (_, index) => `hot/${index}`);
  }

  step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    const wait = { timeoutMs: dice.scale(200, 10_000) };
    if (dice.chance(0.02)) return this.scan(caller, dice.pick(['', 'hot/']), wait);
    if (dice.chance(0.003))
      return this.record(caller, { operation: 'clear', key: 'hot/' }, (store) =>
        store.clear({ ...wait, prefix: 'hot/' }),
      );
    if (dice.chance(0.08)) return this.put(caller, `cold/${this.coldKeys++}`, undefined, wait);
    const key = dice.chance(0.9) ? dice.pick(this.hotKeys) : `cold/${dice.below(this.coldKeys)}`;
    const lastSeen = this.versions.get(key);
    return dice.pick([
      () => this.get(caller, key, wait),
      () => this.getEntry(caller, key, wait),
      () => this.getEntry(caller, key, wait),
      () => this.put(caller, key, undefined, wait),
      () => this.put(caller, key, dice.pick([lastSeen, lastSeen, 0]), wait),
      () => this.delete(caller, key, dice.pick([lastSeen, undefined]), wait),
    ])();
  }

  async finish(caller: Caller): Promise<void> {
    await this.scan(caller, '', {});
    await this.put(caller, this.context.dice.pick(this.hotKeys), undefined, {});
  }

  check(): string[] {
    return checkRecords(this.context.history.operations.filter(({ store }) => store === name));
  }

  private get(caller: Caller, key: string, wait: WaitOptions): Promise<void> {
    return this.record(caller, { operation: 'get', key }, async (store) => {
      const value = await store.get(key, wait);
      return value === undefined ? null : Number(value);
    });
  }

  private getEntry(caller: Caller, key: string, wait: WaitOptions): Promise<void> {
    return this.record(caller, { operation: 'getEntry', key }, async (store) => {
      const entry = await store.getEntry(key, wait);
      if (entry) this.versions.set(key, entry.version);
      return entry ? seen(entry) : null;
    });
  }

  private put(caller: Caller, key: string, ifVersion: number | undefined, wait: WaitOptions): Promise<void> {
    const value = ++this.values;
    const condition = ifVersion === 0 ? { ifAbsent: true } : { ifVersion };
    return this.record(caller, { operation: 'put', key, value, ifVersion }, async (store) => {
      const written = await store.put(key, String(value).padEnd(this.context.valueBytes), { ...wait, ...condition });
      this.versions.set(key, written.version);
      return written;
    });
  }

  private delete(caller: Caller, key: string, ifVersion: number | undefined, wait: WaitOptions): Promise<void> {
    return this.record(caller, { operation: 'delete', key, ifVersion }, (store) =>
      store.delete(key, { ...wait, ifVersion }),
    );
  }

  private scan(caller: Caller, prefix: string, wait: WaitOptions): Promise<void> {
    return this.record(caller, { operation: 'scan', key: prefix }, async (store) => {
      const entries: ScannedEntry[] = [];
      for await (const entry of store.scan({ ...wait, prefix })) entries.push({ key: entry.key, ...seen(entry) });
      return entries;
    });
  }

  private async record(
    { process, client }: Caller,
    call: Omit<Call, 'process' | 'store'>,
    run: (store: Store<string>) => Promise<unknown>,
  ): Promise<void> {
    await this.context.history.record({ process, store: name, ...call }, () => run(client.store(name)));
  }
}

export const recordsWorkload = (context: WorkloadContext): Workload => new Records(context);
