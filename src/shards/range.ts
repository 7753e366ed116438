import { digitsOf, positionOf, ringSize } from '../core/ids.ts';

/**
 * The places from `start` up to, and not including, `end`. A record's place is its position's digits and then its
 * key, one character for each UTF-8 byte.
 */
export interface Range {
  readonly start: string;
  readonly end: string;
}

/** No UTF-8 holds this byte, so it sorts after every place. */
export const afterAll = '\xff';
export const wholeSpace: Range = { start: digitsOf(0), end: afterAll };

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
