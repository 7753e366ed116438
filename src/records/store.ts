import { decode, encode } from '../core/codec.ts';
import { WeftnetError } from '../core/errors.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { Outcome } from '../shards/machine.ts';
import type { Range } from '../shards/range.ts';
import type { Router } from '../shards/routing/router.ts';
import { partialFailure, runBulk } from './bulk.ts';
import { keyAt, placeOf, prefixBytes, tableOf } from './keys.ts';
import { ringLanes, walkRing } from './pages.ts';
import { absent, command, getMethod, OutcomeCode, type ScanPage, scanMethod, storedRecord } from './protocol.ts';
import type { DeleteOptions, Entry, PutOptions, ScanOptions, Store } from './types.ts';
import { decodeValue, encodeValue } from './values.ts';

/** Runs a call unless the node is closing, and turns what it throws into a rejection. */
export type Gate = <T>(call: () => Promise<T>) => Promise<T>;

/** The caller's side of a hashed store. */
export class HashedStore<T> implements Store<T> {
  private readonly table: string;

  constructor(
    readonly name: string,
    private readonly router: Router,
    private readonly gate: Gate,
  ) {
    this.table = tableOf(name);
  }

  put(key: string, value: T, options?: PutOptions): Promise<{ version: number }> {
    return this.gate(() =>
      this.router.write(placeOf(key), this.putCommand(value, expectedVersion(options)), options, written),
    );
  }

  get(key: string, options?: WaitOptions): Promise<T | undefined> {
    return this.gate(() => this.read(placeOf(key), options, valueIn<T>));
  }

  getEntry(key: string, options?: WaitOptions): Promise<Entry<T> | undefined> {
    return this.gate(() => this.read(placeOf(key), options, (record) => record && entryOf<T>(key, record)));
  }

  delete(key: string, options?: DeleteOptions): Promise<boolean> {
    return this.gate(() => this.remove(placeOf(key), expectedVersion(options), options));
  }

  putMany(entries: Iterable<readonly [string, T]>, options?: WaitOptions): Promise<{ version: number }[]> {
    return this.gate(async () => {
      const all = listOf(entries, 'entries').map((entry) => {
        if (!Array.isArray(entry)) throw new WeftnetError('INVALID_ARGUMENT', 'Each entry must be [key, value].');
        return [placeOf(entry[0]), this.putCommand(entry[1], undefined)] as const;
      });
      // Writes that are under way together have no order, so of equal keys only the last is sent.
      const writes = [...new Map(all)];
      const results = await runBulk(writes, {
        run: ([place, encoded]) => this.router.write(place, encoded, options, written),
        bytesOf: ([, encoded]) => encoded.length,
      });
      if (writes.length === all.length) return results;
      const byPlace = new Map(writes.map(([place], index) => [place, results[index] as { version: number }]));
      return all.map(([place]) => ({ ...(byPlace.get(place) as { version: number }) }));
    });
  }

  getMany(keys: Iterable<string>, options?: WaitOptions): Promise<(T | undefined)[]> {
    return this.gate(() =>
      runBulk(listOf(keys, 'keys').map(placeOf), { run: (place) => this.read(place, options, valueIn<T>) }),
    );
  }

  deleteMany(keys: Iterable<string>, options?: WaitOptions): Promise<boolean[]> {
    return this.gate(() =>
      runBulk(listOf(keys, 'keys').map(placeOf), {
        run: (place) => this.remove(place, undefined, options),
        bytesOf: (place) => place.length,
      }),
    );
  }

  async *scan(options?: ScanOptions): AsyncIterableIterator<Entry<T>> {
    const prefix = prefixBytes(options?.prefix);
    for await (const { records } of walkRing((range) => this.gate(() => this.readPage(range, prefix, true, options)))) {
      for (const { place, record } of records) {
        options?.signal?.throwIfAborted();
        yield entryOf<T>(keyAt(place), record);
      }
    }
  }

  clear(options?: ScanOptions): Promise<void> {
    return this.gate(async () => {
      const prefix = prefixBytes(options?.prefix);
      let hasDeleted = false;
      const purgePage = async (range: Range): Promise<{ next: string }> => {
        const { records, next } = await this.readPage(range, prefix, false, options);
        const places = records.map(({ place }) => place);
        if (!places[0]) return { next };
        const encoded = encode(command, { kind: 'purge', table: this.table, places });
        const count = await this.router.write(places[0], encoded, options, ({ value }) => value);
        hasDeleted = true;
        return { next: places[count] ?? next };
      };
      const lanes = ringLanes.map(async ({ start, end }) => {
        for (let from = start; from < end; ) from = (await purgePage({ start: from, end })).next;
      });
      const errors = (await Promise.allSettled(lanes)).flatMap((lane) =>
        lane.status === 'rejected' ? [lane.reason] : [],
      );
      if (errors.length > 0)
        throw partialFailure(errors, hasDeleted && 'Some records are deleted and some may not be.');
    });
  }

  private putCommand(value: T, ifVersion: number | undefined): Uint8Array {
    return encode(command, { kind: 'put', table: this.table, ifVersion, value: encodeValue(value) });
  }

  private remove(place: string, ifVersion: number | undefined, options: WaitOptions | undefined): Promise<boolean> {
    return this.router.write(
      place,
      encode(command, { kind: 'delete', table: this.table, ifVersion }),
      options,
      existed,
    );
  }

  private read<R>(place: string, options: WaitOptions | undefined, finish: (record?: Uint8Array) => R): Promise<R> {
    return this.router.read(getMethod, { shard: 0, place, table: this.table }, options, finish);
  }

  private readPage(
    { start, end }: Range,
    prefix: string,
    withValues: boolean,
    options?: WaitOptions,
  ): Promise<ScanPage> {
    const request = { shard: 0, place: start, table: this.table, end, prefix, withValues };
    return this.router.read(scanMethod, request, options, (page) => page);
  }
}

function expectedVersion(options: PutOptions | undefined): number | undefined {
  const { ifVersion, ifAbsent } = options ?? {};
  if (ifVersion === undefined) return ifAbsent ? absent : undefined;
  if (ifAbsent) throw new WeftnetError('INVALID_ARGUMENT', 'Give ifVersion or ifAbsent, not both.');
  if (Number.isSafeInteger(ifVersion) && ifVersion > 0) return ifVersion;
  throw new WeftnetError(
    'INVALID_ARGUMENT',
    `ifVersion must be a version that a write gave, not ${String(ifVersion)}.`,
  );
}

function listOf<Item>(items: Iterable<Item>, what: string): Item[] {
  if (typeof items === 'object' && items !== null && Symbol.iterator in items) return [...items];
  throw new WeftnetError('INVALID_ARGUMENT', `The ${what} must be an array, or another iterable that is not a string.`);
}

function resultOf({ code, value }: Outcome): number {
  if (code === OutcomeCode.done) return value;
  const found = value === absent ? 'does not exist' : `has version ${value}`;
  throw new WeftnetError('CONFLICT', `The record ${found}, so nothing was written. Read it and decide again.`);
}

function written(outcome: Outcome): { version: number } {
  return { version: resultOf(outcome) };
}

function existed(outcome: Outcome): boolean {
  return resultOf(outcome) !== absent;
}

function valueIn<T>(record?: Uint8Array): T | undefined {
  return record && (decodeValue(decode(storedRecord, record).value) as T);
}

function entryOf<T>(key: string, record: Uint8Array): Entry<T> {
  const { version, value } = decode(storedRecord, record);
  return { key, value: decodeValue(value) as T, version };
}
