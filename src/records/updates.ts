import { Deadline } from '../core/deadline.ts';
import { WeftnetError } from '../core/errors.ts';
import { backoffMs } from '../core/tasks.ts';
import { fenceIn, requireFunction, ttlIn } from './arguments.ts';
import { wasDone } from './outcomes.ts';
import { absent } from './protocol.ts';
import { entryOf } from './stored.ts';
import type { Table } from './table.ts';
import type { WriteOptions } from './types.ts';
import { encodeValue } from './values.ts';

const maxPauseMs = 50;

/** Compare-and-set, retried. One process's updates of a key take turns, so they do not spoil one another. */
export class Updates {
  private readonly lastInLine = new Map<string, Promise<unknown>>();

  constructor(private readonly table: Table) {}

  run<T>(key: string, change: (old: T | undefined) => T | Promise<T>, options: WriteOptions | undefined): Promise<T> {
    const place = this.table.placeOf(key);
    requireFunction(change, 'The update');
    const settings = { fence: fenceIn(options), ttlMs: ttlIn(options) };
    const deadline = new Deadline(this.table.access.runtime, options);
    const earlier = this.lastInLine.get(place);
    const attempt = (): Promise<T> => this.attempt(key, place, change, settings, deadline);
    const result = earlier
      ? deadline.wait(earlier, 'earlier updates of the key had not ended').then(attempt)
      : attempt();
    const turn: Promise<unknown> = Promise.allSettled([earlier, result]).then(
      () => this.lastInLine.get(place) === turn && this.lastInLine.delete(place),
    );
    this.lastInLine.set(place, turn);
    return this.table.access.hold(result);
  }

  private async attempt<T>(
    key: string,
    place: string,
    change: (old: T | undefined) => T | Promise<T>,
    { fence, ttlMs }: { fence: number | undefined; ttlMs: number | undefined },
    deadline: Deadline,
  ): Promise<T> {
    const { table } = this;
    const { tasks, random } = table.access.runtime;
    for (let failures = 0; ; failures++) {
      const old = await table.get(key, fence, deadline, (record) => record && entryOf<T>(key, record));
      const changed = change(old?.value);
      // Query builders and some promise libraries give a thenable that is no `Promise`.
      const isLate = typeof (changed as PromiseLike<T> | undefined)?.then === 'function';
      const next = isLate
        ? await deadline.wait(Promise.resolve(changed), 'the update had not returned')
        : (changed as T);
      const ifVersion = old?.version ?? absent;
      const write = {
        kind: 'put',
        table: table.name,
        fence,
        ifVersion,
        ttlMs,
        keepsTtl: true,
        value: encodeValue(next),
      } as const;
      if (await table.write(place, write, deadline, wasDone)) return next;
      await tasks.sleep(backoffMs(random, failures, maxPauseMs));
      if (deadline.hasPassed)
        throw new WeftnetError('CONFLICT', 'Others kept changing the record, so nothing was written.');
    }
  }
}
