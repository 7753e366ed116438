import { hashKey, positionDigits } from '../core/ids.ts';
import { afterAll, earlier, equalRanges, later, type Range } from '../shards/range.ts';
import { boundBytes, keyBytes, prefixBytes, textOf } from './keys.ts';
import type { RangeOptions } from './types.ts';

export type Kind = 'hashed' | 'ordered';

/** The places that some keys lie in: those in the ranges, whose key starts with the prefix. */
export interface Selection {
  readonly ranges: readonly Range[];
  readonly prefix: string;
}

/** How the keys of one kind of store map to places. */
export interface Layout {
  readonly kind: Kind;
  placeOf(key: string): string;
  keyAt(place: string): string;
  select(options: RangeOptions | undefined): Selection;
}

/** Parts of the ring that a scan reads at once. Each has at most one page on its way, which bounds memory. */
const ringLanes = equalRanges(16);
const bounds = ['gt', 'gte', 'lt', 'lte'] as const;

/** The name is not hashed, so that a key's records in all hashed stores lie with the key's owner. */
export const hashed: Layout = {
  kind: 'hashed',
  placeOf(key) {
    const bytes = keyBytes(key);
    return hashKey(key) + bytes;
  },
  keyAt: (place) => textOf(place.slice(positionDigits)),
  select(options) {
    return { ranges: ringLanes, prefix: prefixBytes(options?.prefix) };
  },
};

export const ordered: Layout = {
  kind: 'ordered',
  placeOf: keyBytes,
  keyAt: textOf,
  select(options = {}) {
    const prefix = prefixBytes(options.prefix);
    const [gt, gte, lt, lte] = bounds.map((name) =>
      options[name] === undefined ? undefined : boundBytes(options[name], name),
    );
    const start = [gte, gt === undefined ? gt : `${gt}\0`].reduce<string>(
      (one, other) => later(one, other ?? one),
      prefix,
    );
    const end = [lt, lte === undefined ? lte : `${lte}\0`].reduce<string>(
      (one, other) => earlier(one, other ?? one),
      prefix + afterAll,
    );
    return { ranges: start < end ? [{ start, end }] : [], prefix: '' };
  },
};

/** Owners and topics go by the hashed place of a key. */
export const { placeOf, keyAt } = hashed;
