import { Deadline } from '../core/deadline.ts';
import { newToken } from '../core/ids.ts';
import { backoffMs } from '../core/tasks.ts';
import { ttlIn } from './arguments.ts';
import { wasDone } from './outcomes.ts';
import { type ClaimState, claimMethod, claimMs } from './protocol.ts';
import { valueIn } from './stored.ts';
import type { Table } from './table.ts';
import type { LoadOptions } from './types.ts';
import { decodeValue, encodeValue } from './values.ts';

const renewEveryMs = 600;
const maxPollMs = 50;

/**
 * How one process's turn at a missing key ended, for its other callers. `again` sends them back to the record.
 * `nothingFor` counts the callers that had begun when the shard was asked: a later one may have come after a delete.
 */
type Ending = 'again' | { readonly nothingFor: number } | { readonly failure: unknown };

/**
 * Loads a missing record once for the whole mesh. One caller in each process takes part: it claims the key in the
 * key's shard, or waits for whoever has.
 */
export class Loads {
  private readonly turns = new Map<string, Promise<Ending>>();
  private callers = 0;

  constructor(private readonly table: Table) {}

  run<T>(key: string, load: () => unknown, options: LoadOptions | undefined): Promise<T | undefined> {
    return this.table.access.hold(this.getOrLoad(key, load, options));
  }

  private async getOrLoad<T>(
    key: string,
    load: () => unknown,
    options: LoadOptions | undefined,
  ): Promise<T | undefined> {
    const caller = ++this.callers;
    const ttlMs = ttlIn(options);
    const deadline = new Deadline(this.table.access.runtime, options);
    for (;;) {
      const stored = await this.table.get(key, undefined, deadline, valueIn<T>);
      if (stored !== undefined) return stored;
      const place = this.table.placeOf(key);
      const turn = this.turns.get(place);
      const ending = turn
        ? await deadline.wait(turn, 'the load had not ended')
        : await this.takeTurn(place, load, ttlMs, deadline);
      if (ending === 'again') continue;
      if ('failure' in ending) throw ending.failure;
      if ('value' in ending) return ending.value as T;
      if (caller <= ending.nothingFor) return undefined;
    }
  }

  private async takeTurn(
    place: string,
    load: () => unknown,
    ttlMs: number | undefined,
    deadline: Deadline,
  ): Promise<Ending | { value: unknown }> {
    let tell: (ending: Ending) => void = () => {};
    this.turns.set(
      place,
      new Promise((resolve) => {
        tell = resolve;
      }),
    );
    try {
      const { table } = this;
      const token = newToken(table.access.runtime.random);
      const isOurs = await table.write(
        place,
        { kind: 'claim', table: table.name, token, renews: false },
        deadline,
        wasDone,
      );
      const ending = isOurs
        ? await this.load(place, token, load, ttlMs, deadline)
        : await this.awaitOther(place, deadline);
      // The others read the record for themselves: they may have come after a write that this value knows nothing of.
      if (ending !== 'again' && !('value' in ending)) tell(ending);
      return ending;
    } finally {
      this.turns.delete(place);
      tell('again');
    }
  }

  private async load(
    place: string,
    token: number,
    load: () => unknown,
    ttlMs: number | undefined,
    deadline: Deadline,
  ): Promise<Ending | { value: unknown }> {
    const { table } = this;
    const { tasks } = table.access.runtime;
    const claim = { table: table.name, token };
    const renew = (): void => {
      renewal = tasks.after(renewEveryMs, renew);
      tasks.spawn(() =>
        table.write(place, { ...claim, kind: 'claim', renews: true }, { timeoutMs: 4 * renewEveryMs }, wasDone),
      );
    };
    let renewal = tasks.after(renewEveryMs, renew);
    const loading = (async () => {
      const loaded = await load();
      return { value: loaded === undefined ? undefined : encodeValue(loaded) };
    })().catch((failure: unknown) => ({ failure }));

    let loaded: Awaited<typeof loading> | undefined;
    try {
      loaded = await deadline.wait(loading, 'the loader had not returned');
    } finally {
      renewal.cancel();
      if (!loaded || 'failure' in loaded) this.release(place, token);
    }
    if ('failure' in loaded) return loaded;
    const { value } = loaded;
    const nothingFor = this.callers;
    if (await table.write(place, { ...claim, kind: 'fill', hasFailed: false, ttlMs, value }, deadline, wasDone)) {
      return value ? { value: decodeValue(value) } : { nothingFor };
    }
    const newer = await table.get(table.layout.keyAt(place), undefined, deadline, valueIn);
    return { value: newer === undefined ? value && decodeValue(value) : newer };
  }

  private async awaitOther(place: string, deadline: Deadline): Promise<Ending> {
    const { table } = this;
    const { clock, tasks, random } = table.access.runtime;
    let last: (ClaimState & { seenAt: number }) | undefined;
    for (let polls = 0; ; polls++) {
      const nothingFor = this.callers;
      const claim = await table.ask(claimMethod, { shard: 0, place, table: table.name }, deadline);
      if (!claim) return 'again';
      // On a busy key, the next load begins before anyone has seen the last one end.
      if (claim.foundNothing || (claim.followsNothing && last && claim.token !== last.token)) return { nothingFor };
      if (claim.token !== last?.token || claim.until !== last.until) last = { ...claim, seenAt: clock.now() };
      else if (clock.now() - last.seenAt > claimMs) {
        // The shard's time stands still after its clocks are set back, so there a claim would never lapse.
        this.release(place, claim.token);
        last.seenAt = clock.now();
      }
      await deadline.wait(tasks.sleep(backoffMs(random, polls, maxPollMs)), "another caller's load had not ended");
    }
  }

  private release(place: string, token: number): void {
    const { table } = this;
    const fill = {
      kind: 'fill',
      table: table.name,
      token,
      hasFailed: true,
      ttlMs: undefined,
      value: undefined,
    } as const;
    table.access.runtime.tasks.spawn(() => table.write(place, fill, undefined, wasDone));
  }
}
