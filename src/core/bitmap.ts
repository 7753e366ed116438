/** Bits past the end are clear. */
export function hasBit(bitmap: Uint8Array | undefined, bit: number): boolean {
  return (((bitmap?.[bit >> 3] ?? 0) >> (bit & 7)) & 1) === 1;
}

export function setBit(bitmap: Uint8Array, bit: number): void {
  bitmap[bit >> 3] = (bitmap[bit >> 3] as number) | (1 << (bit & 7));
}
