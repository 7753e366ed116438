import type { OrderedScanOptions } from '../../records/types.ts';
import type { Call, Operation } from './history.ts';
import type { ScannedEntry } from './records.ts';

/** What a scan or a clear of an ordered collection has besides its prefix. Keys are ASCII, so `<` orders them. */
export type Query = Pick<OrderedScanOptions, 'gt' | 'gte' | 'lt' | 'lte' | 'reverse' | 'limit'>;

export interface WideCall extends Call {
  /** Missing for a hashed store. */
  readonly query?: Query;
}

export function selects({ key: prefix, query = {} }: WideCall, key: string): boolean {
  const { gt, gte = key, lt, lte = key } = query;
  const isAbove = key >= gte && (gt === undefined || key > gt);
  return key.startsWith(prefix) && isAbove && key <= lte && (lt === undefined || key < lt);
}

/** A scan that reaches its limit says nothing of the keys beyond its last. */
export function reaches({ query = {}, result }: WideCall & Operation, key: string): boolean {
  const entries = result as ScannedEntry[];
  if (entries.length !== query.limit) return true;
  const last = entries.at(-1)?.key;
  return last !== undefined && (query.reverse ? key >= last : key <= last);
}

export function disorderIn({ query, result }: WideCall & Operation): string | undefined {
  if (!query) return undefined;
  const keys = (result as ScannedEntry[]).map(({ key }) => key);
  if (keys.length > (query.limit ?? keys.length)) return 'went past its limit';
  const ascending = query.reverse ? keys.toReversed() : keys;
  return ascending.join() === keys.toSorted().join() ? undefined : 'was out of order';
}
