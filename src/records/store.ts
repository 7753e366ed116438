import { encode } from '../core/codec.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import { fenceIn, invalid, listOf, requiredTtl, requireFunction, ttlIn, versionWanted } from './arguments.ts';
import { runBulk } from './bulk.ts';
import { clear } from './clear.ts';
import { keyBytes } from './keys.ts';
import { Loads } from './loads.ts';
import { type CheckedCall, checkOptionNames } from './option-names.ts';
import { existed, resultOf, written } from './outcomes.ts';
import { type Command, command } from './protocol.ts';
import { scan } from './scan.ts';
import { entryOf, valueIn } from './stored.ts';
import type { Access, Table } from './table.ts';
import type * as api from './types.ts';
import { Updates } from './updates.ts';
import { encodeValue } from './values.ts';
import { watch } from './watch.ts';

/** The caller's side of a store, of either kind. */
export class RecordStore<T> implements api.Store<T> {
  private readonly gate: Access['gate'];
  private readonly placeOf: (key: string) => string;
  private readonly updates: Updates;
  private readonly loads: Loads;

  constructor(
    readonly name: string,
    private readonly table: Table,
  ) {
    this.gate = table.access.gate;
    this.placeOf = table.layout.placeOf;
    this.updates = new Updates(table);
    this.loads = new Loads(table);
  }

  put(key: string, value: T, options?: api.PutOptions): Promise<{ version: number }> {
    return this.checked('put', options, () =>
      this.table.write(this.placeOf(key), this.putCommand(value, options), options, written),
    );
  }

  get(key: string, options?: api.ReadOptions): Promise<T | undefined> {
    return this.checked('get', options, () => this.table.get(key, fenceIn(options), options, valueIn<T>));
  }

  getEntry(key: string, options?: api.ReadOptions): Promise<api.Entry<T> | undefined> {
    const finish = (record?: Uint8Array): api.Entry<T> | undefined => record && entryOf<T>(key, record);
    return this.checked('getEntry', options, () => this.table.get(key, fenceIn(options), options, finish));
  }

  delete(key: string, options?: api.DeleteOptions): Promise<boolean> {
    return this.checked('delete', options, () =>
      this.table.write(this.placeOf(key), this.deleteCommand(options), options, existed),
    );
  }

  increment(key: string, by = 1, options?: api.WriteOptions): Promise<number> {
    return this.checked('increment', options, () => {
      if (!Number.isFinite(by)) throw invalid('The amount', 'a finite number', by);
      const write: Command = {
        kind: 'increment',
        table: this.table.name,
        fence: fenceIn(options),
        by,
        ttlMs: ttlIn(options),
      };
      return this.table.write(this.placeOf(key), write, options, resultOf);
    });
  }

  touch(key: string, options: api.TouchOptions): Promise<boolean> {
    return this.checked('touch', options, () => {
      const write: Command = {
        kind: 'touch',
        table: this.table.name,
        fence: fenceIn(options),
        ttlMs: requiredTtl(options?.ttlMs),
      };
      return this.table.write(this.placeOf(key), write, options, existed);
    });
  }

  update(key: string, change: (old: T | undefined) => T | Promise<T>, options?: api.WriteOptions): Promise<T> {
    return this.checked('update', options, () => this.updates.run(key, change, options));
  }

  getOrLoad<Loaded extends T | undefined>(
    key: string,
    load: api.Loader<Loaded>,
    options?: api.LoadOptions,
  ): Promise<T | Loaded> {
    return this.checked('getOrLoad', options, () => {
      requireFunction(load, 'The loader');
      return this.loads.run(key, () => load(key), options) as Promise<T | Loaded>;
    });
  }

  putMany(entries: Iterable<readonly [string, T]>, options?: api.LoadOptions): Promise<{ version: number }[]> {
    return this.checked('putMany', options, async () => {
      const settings = { ttlMs: ttlIn(options) };
      const all = listOf(entries, 'The entries').map((entry) => {
        if (!Array.isArray(entry)) throw invalid('Each entry', '[key, value]', entry);
        return [this.placeOf(entry[0]), encode(command, this.putCommand(entry[1], settings))] as const;
      });
      // Writes that are under way together have no order, so of equal keys only the last is sent.
      const writes = [...new Map(all)];
      const results = await runBulk(writes, {
        run: ([place, encoded]) => this.table.write(place, encoded, options, written),
        bytesOf: ([, encoded]) => encoded.length,
      });
      if (writes.length === all.length) return results;
      const byPlace = new Map(writes.map(([place], index) => [place, results[index] as { version: number }]));
      return all.map(([place]) => ({ ...(byPlace.get(place) as { version: number }) }));
    });
  }

  getMany(keys: Iterable<string>, options?: WaitOptions): Promise<(T | undefined)[]> {
    const run = (key: string): Promise<T | undefined> => this.table.get(key, undefined, options, valueIn<T>);
    return this.checked('getMany', options, () => {
      const all = listOf(keys, 'The keys');
      for (const key of all) keyBytes(key);
      return runBulk(all, { run });
    });
  }

  deleteMany(keys: Iterable<string>, options?: WaitOptions): Promise<boolean[]> {
    const write = this.deleteCommand(undefined);
    const run = (place: string): Promise<boolean> => this.table.write(place, write, options, existed);
    return this.checked('deleteMany', options, () =>
      runBulk(listOf(keys, 'The keys').map(this.placeOf), { run, bytesOf: (place) => place.length }),
    );
  }

  scan(options?: api.OrderedScanOptions): AsyncIterableIterator<api.Entry<T>> {
    return scan<T>(this.table, options);
  }

  watch(options?: api.WatchOptions): Promise<api.Stream<api.Change<T>>> {
    return this.checked('watch', options, () => watch<T>(this.table, options));
  }

  clear(options?: api.RangeOptions): Promise<void> {
    return this.checked(this.table.layout.kind === 'ordered' ? 'ordered clear' : 'clear', options, () =>
      clear(this.table, options),
    );
  }

  private checked<R>(call: CheckedCall, options: object | undefined, run: () => Promise<R>): Promise<R> {
    if (options === undefined) return this.gate(run);
    return this.gate(() => {
      checkOptionNames(call, options);
      return run();
    });
  }

  private putCommand(value: T, options: api.PutOptions | undefined): Command {
    return {
      kind: 'put',
      table: this.table.name,
      fence: fenceIn(options),
      ifVersion: versionWanted(options),
      ttlMs: ttlIn(options),
      keepsTtl: false,
      value: encodeValue(value),
    };
  }

  private deleteCommand(options: api.DeleteOptions | undefined): Command {
    return { kind: 'delete', table: this.table.name, fence: fenceIn(options), ifVersion: versionWanted(options) };
  }
}
