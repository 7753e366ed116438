import type { LoadOptions } from '../../../records/types.ts';
import { type Caller, drawStore, type Opener, type Workload, type WorkloadContext } from './workload.ts';

const name = 'loads';

/** What a cache stands in front of. Its value is its generation, and every fourth generation has none. */
interface Source {
  readonly key: string;
  generation: number;
  /** The newest generation after which the cached record is known to have been removed. */
  invalidated: number;
  loads: number;
}

const valueAt = (generation: number): number | undefined => (generation % 4 === 3 ? undefined : generation);
const newSource = (key: string): Source => ({ key, generation: 0, invalidated: 0, loads: 0 });

/** A cache that is invalidated after each change to its source, and so must never give an older value again. */
class Loads implements Workload {
  private readonly sources = ['a', 'b'].map(newSource);
  /** Asked for only at the end, by all callers at once. */
  private readonly last = newSource('last');
  private readonly complaints: string[] = [];
  private readonly open: Opener<number>;

  constructor(private readonly context: WorkloadContext) {
    this.open = drawStore(context, name);
  }

  async step(caller: Caller): Promise<void> {
    const { dice, history } = this.context;
    const source = dice.pick(this.sources);
    const wait = { timeoutMs: dice.scale(200, 10_000) };
    if (dice.chance(0.8)) {
      const ttlMs = dice.chance(0.3) ? dice.scale(50, 2000) : undefined;
      return this.getOrLoad(caller, source, dice.scale(1, 1500), { ...wait, ttlMs });
    }
    const { key } = source;
    const generation = ++source.generation;
    const store = this.open(caller.client);
    const operation = dice.chance(0.1) ? 'clear' : 'delete';
    await history.record({ process: caller.process, store: name, operation, key }, async () => {
      await (operation === 'clear' ? store.clear({ ...wait, prefix: key }) : store.delete(key, wait));
      source.invalidated = Math.max(source.invalidated, generation);
    });
  }

  async finish(caller: Caller): Promise<void> {
    await Promise.all([...this.sources, this.last].map((source) => this.getOrLoad(caller, source, 100, {})));
  }

  check(): string[] {
    const { loads } = this.last;
    return [...this.complaints.slice(0, 1), ...(loads > 1 ? [`unshared load: one key was loaded ${loads} times`] : [])];
  }

  tidy({ client }: Caller): Promise<void> {
    return this.open(client).clear();
  }

  private async getOrLoad(caller: Caller, source: Source, loadMs: number, options: LoadOptions): Promise<void> {
    const { process, client } = caller;
    const { key, invalidated } = source;
    const load = async (): Promise<number | undefined> => {
      const value = valueAt(source.generation);
      source.loads++;
      await client.runtime.tasks.sleep(loadMs);
      return value;
    };
    const operation = await this.context.history.record({ process, store: name, operation: 'getOrLoad', key }, () =>
      this.open(client).getOrLoad(key, load, options),
    );
    const possible = Array.from({ length: source.generation - invalidated + 1 }, (_, at) => valueAt(invalidated + at));
    if (operation.outcome !== 'ok' || possible.includes(operation.result as number)) return;
    this.complaints.push(
      `stale load: generation ${invalidated} had been announced before ${JSON.stringify(operation)}`,
    );
  }
}

export const loadsWorkload = (context: WorkloadContext): Workload => new Loads(context);
