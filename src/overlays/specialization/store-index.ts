import { hasBit, setBit } from '../../core/bitmap.ts';

const indexBytes = 512;

/** The digits that it uses are far below those in which the keys of one specialist agree. */
const bitOf = (point: number): number => Math.floor(point * 2 ** 44) % (8 * indexBytes);

/** A bit for each key, which is all that sisters keep of each other's stores. */
export function indexOf(points: Iterable<number>): Uint8Array {
  const index = new Uint8Array(indexBytes);
  for (const point of points) setBit(index, bitOf(point));
  return index;
}

export function mayHold(index: Uint8Array | undefined, point: number): boolean {
  return hasBit(index, bitOf(point));
}
