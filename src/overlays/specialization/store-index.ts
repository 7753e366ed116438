const indexBytes = 512;

/** The digits that it uses are far below those in which the keys of one specialist agree. */
const bitOf = (point: number): number => Math.floor(point * 2 ** 44) % (8 * indexBytes);

/** A bit for each key, which is all that sisters keep of each other's stores. */
export function indexOf(points: Iterable<number>): Uint8Array {
  const index = new Uint8Array(indexBytes);
  for (const point of points) {
    const bit = bitOf(point);
    index[bit >> 3] = (index[bit >> 3] as number) | (1 << (bit & 7));
  }
  return index;
}

export function mayHold(index: Uint8Array | undefined, point: number): boolean {
  const bit = bitOf(point);
  return (((index?.[bit >> 3] ?? 0) >> (bit & 7)) & 1) === 1;
}
