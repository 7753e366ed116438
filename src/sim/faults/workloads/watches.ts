import type { Change, PutOptions } from '../../../records/types.ts';
import type { Operation } from '../../check/history.ts';
import { checkWatchers, owedPuts, type Watcher } from '../../check/streams.ts';
import { Listeners } from './listeners.ts';
import { type Caller, drawStore, type Opener, type Workload, type WorkloadContext } from './workload.ts';

const name = 'watches';
const hotKeys = ['hot/0', 'hot/1', 'hot/2'];

/** Watches come and go, while hot keys are written, deleted and expire, and cold ones are written once. */
class Watches implements Workload {
  private readonly watchers: Listeners<Change<string>, Watcher['wish']>;
  private values = 0;
  private readonly open: Opener<string>;

  constructor(private readonly context: WorkloadContext) {
    this.open = drawStore(context, name);
    this.watchers = new Listeners(context, name, ({ client }, wish) => this.open(client).watch(wish));
  }

  async step(caller: Caller): Promise<void> {
    const { dice, history } = this.context;
    const key = dice.pick(hotKeys);
    const wait = { timeoutMs: dice.scale(200, 10_000) };
    if (dice.chance(0.1)) {
      await this.watchers.add(caller, { ...dice.pick([{ key }, { prefix: 'hot/' }, {}]), initial: dice.chance(0.4) });
    } else if (dice.chance(0.2)) {
      const { process, client } = caller;
      await history.record({ process, store: name, operation: 'delete', key }, () =>
        this.open(client).delete(key, wait),
      );
    } else if (dice.chance(0.12)) await this.put(caller, `cold/${this.values}`, wait);
    else await this.put(caller, key, { ...wait, ttlMs: dice.chance(0.2) ? dice.scale(10, 1000) : undefined });
  }

  finish(caller: Caller): Promise<void> {
    return this.watchers.finish(
      caller,
      { initial: this.context.dice.chance(0.5) },
      () => this.put(caller, `cold/${this.values}`, {}),
      (watcher) => owedPuts(watcher, this.puts, ({ key }) => !hotKeys.includes(key))[0],
    );
  }

  check(): string[] {
    return [...this.watchers.complaints, ...checkWatchers(this.watchers.all, this.puts)];
  }

  async tidy({ client }: Caller): Promise<void> {
    await this.watchers.close();
    await this.open(client).clear();
  }

  private get puts(): Operation[] {
    return this.context.history.of(name, 'put');
  }

  private put({ process, client }: Caller, key: string, options: PutOptions): Promise<unknown> {
    const { history, valueBytes } = this.context;
    const value = ++this.values;
    return history.record({ process, store: name, operation: 'put', key, value }, () =>
      this.open(client).put(key, String(value).padEnd(valueBytes), options),
    );
  }
}

export const watchesWorkload = (context: WorkloadContext): Workload => new Watches(context);
