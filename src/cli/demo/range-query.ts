import { isDeepStrictEqual } from 'node:util';
import { WeftnetError } from '../../core/errors.ts';
import type { OrderedCollection } from '../../records/types.ts';
import type { Batch, CheckedFile } from '../rows/checked-file.ts';

const shownKeys = 3;

export interface RangeQuery {
  readonly stored: number;
  readonly gte: string;
  readonly keys: string[];
}

/** Stores the file's first rows in order, and compares a scan from their middle with the sorted keys. */
export async function queryRange(
  file: CheckedFile,
  collection: OrderedCollection,
  signal: AbortSignal,
): Promise<RangeQuery> {
  const batches = file.batches();
  const batch: Batch = (await batches.next()).value;
  await batches.return(undefined);
  await collection.putMany(batch, { signal });
  const sorted = batch.map(([key]) => key).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  const expected = sorted.slice(sorted.length >> 1).slice(0, shownKeys);
  const gte = expected[0] as string;
  const keys: string[] = [];
  for await (const { key } of collection.scan({ gte, limit: shownKeys, signal })) keys.push(key);
  if (isDeepStrictEqual(keys, expected)) return { stored: batch.length, gte, keys };
  throw new WeftnetError('STORAGE', `A scan from "${gte}" did not give the keys that follow it.`);
}
