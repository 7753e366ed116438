import type { WaitOptions } from '../../../core/wait-options.ts';
import type { Entry, Store } from '../../../records/types.ts';
import type { Query, WideCall } from '../../check/ordered.ts';
import { checkRecords, type ScannedEntry } from '../../check/records.ts';
import type { Caller, Workload, WorkloadContext } from './workload.ts';

/** Values are numbers that never repeat, padded to size, so that each read names the write that it saw. */
const seen = ({ value, version }: Entry<string>): Omit<ScannedEntry, 'key'> => ({ value: Number(value), version });
export const scanned = (entry: Entry<string>): ScannedEntry => ({ key: entry.key, ...seen(entry) });

/** Callers fight over a few hot keys, and add cold ones that make the shards grow and split. */
export class Records implements Workload {
  private readonly hotKeys: string[];
  private readonly versions = new Map<string, number>();
  private coldKeys = 0;
  protected values = 0;

  constructor(
    protected readonly context: WorkloadContext,
    protected readonly name: string,
  ) {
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
    return this.actOn(caller, key, wait);
  }

  async finish(caller: Caller): Promise<void> {
    await this.scan(caller, '', {});
    await this.put(caller, this.context.dice.pick(this.hotKeys), undefined, {});
  }

  check(): string[] {
    return checkRecords(this.context.history.of(this.name));
  }

  tidy(caller: Caller): Promise<void> {
    return this.open(caller).clear();
  }

  protected open({ client }: Caller): Store<string> {
    return client.store(this.name);
  }

  protected actOn(caller: Caller, key: string, wait: WaitOptions): Promise<void> {
    const { dice } = this.context;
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

  protected put(caller: Caller, key: string, ifVersion: number | undefined, wait: WaitOptions): Promise<void> {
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

  protected scan(caller: Caller, prefix: string, wait: WaitOptions, query?: Query): Promise<void> {
    return this.record(caller, { operation: 'scan', key: prefix, query }, async (store) => {
      const entries: ScannedEntry[] = [];
      for await (const entry of store.scan({ ...wait, ...query, prefix })) entries.push(scanned(entry));
      return entries;
    });
  }

  protected async record(
    caller: Caller,
    call: Omit<WideCall, 'process' | 'store'>,
    run: (store: Store<string>) => Promise<unknown>,
  ): Promise<void> {
    const { process } = caller;
    await this.context.history.record({ process, store: this.name, ...call }, () => run(this.open(caller)));
  }
}

export const recordsWorkload = (context: WorkloadContext): Workload => new Records(context, 'records');
