import { digitsOf, positionOf, ringSize } from '../core/ids.ts';

/**
 * The places from `start` up to, and not including, `end`. A record's place is its key, one character for each UTF-8
 * byte, and in the hashed space its position's digits come first.
 */
export interface Range {
  readonly start: string;
  readonly end: string;
}

/** No UTF-8 holds this byte, so it sorts after every place. */
export const afterAll = '\xff';
export const wholeSpace: Range = { start: digitsOf(0), end: afterAll };

/** The space that all hashed stores share. Each ordered collection is a space of its own, whose shards are buckets. */
export const hashedSpace = '';

export function allOf(space: string): Range {
  return space === hashedSpace ? wholeSpace : { start: '', end: afterAll };
}

/** Where a shard lies on the ring. A bucket lies at its id, which is random. */
export function arcOf(shard: number, range: Range & { readonly space: string }): Range {
  return range.space === hashedSpace
    ? range
    : { start: digitsOf(shard), end: shard + 1 < ringSize ? digitsOf(shard + 1) : afterAll };
}

/** A place before this one, with no key in between. */
export function justBelow(place: string): string {
  const last = place.charCodeAt(place.length - 1);
  return place.slice(0, -1) + (last === 0 ? '' : String.fromCharCode(last - 1) + afterAll);
}

export function overlap(one: Range, other: Range): boolean {
  return one.start < other.end && other.start < one.end;
}

export function later(one: string, other: string): string {
  return [one, other][Number(other > one)] as string;
}

export function contains(range: Range, place: string): boolean {
  return place >= range.start && place < range.end;
}

export function earlier(one: string, other: string): string {
  return [one, other][Number(other < one)] as string;
}

export function endPosition(range: Range): number {
  return range.end === afterAll ? ringSize : positionOf(range.end);
}

/** The fraction of the ring that a range covers. */
export function shareOf(range: Range): number {
  return (endPosition(range) - positionOf(range.start)) / ringSize;
}

/** Nothing if the range is a single position. */
export function midpoint(range: Range): string | undefined {
  const middle = digitsOf(Math.floor((positionOf(range.start) + endPosition(range)) / 2));
  return middle > range.start ? middle : undefined;
}

export function equalRanges(count: number): Range[] {
  const bound = (index: number): string =>
    index === count ? afterAll : digitsOf(Math.floor((index * ringSize) / count));
  return Array.from({ length: count }, (_, index) => ({ start: bound(index), end: bound(index + 1) }));
}

/** What is left of a range, in order, when the others are cut out of it. */
export function without({ start, end }: Range, others: readonly Range[]): Range[] {
  const cuts = others.filter((other) => overlap(other, { start, end })).sort((a, b) => (a.start < b.start ? -1 : 1));
  const rest: Range[] = [];
  let from = start;
  for (const cut of cuts) {
    if (from < cut.start) rest.push({ start: from, end: cut.start });
    from = later(from, cut.end);
  }
  return from < end ? [...rest, { start: from, end }] : rest;
}
