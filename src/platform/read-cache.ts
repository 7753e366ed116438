import { quickHash } from '../core/ids.ts';

/** An entry is the length of its key in two bytes, that of its value in four, and then both. */
const headBytes = 6;
/** A key's hash picks a group of slots, each a hash and a position, that fills one line of the processor's cache. */
const groupNumbers = 8;
const bytesPerGroup = 384;
/** A value that would take more of the ring than this pushes out too many others. */
const largestShare = 1 / 64;

/**
 * Recently read values, in one ring of bytes where the newest overwrite the oldest. A `Map` of small buffers would
 * hold a third as many, and have the host's garbage collector visit each. Keys hold only U+0000 to U+00FF.
 */
export class ReadCache {
  private readonly ring: Buffer;
  private readonly slots: Float64Array;
  /** Positions count on past the end of the ring, so one that is a whole ring behind has been overwritten. */
  private end: number;

  /** Its memory becomes resident only as it is used. */
  constructor(bytes: number) {
    this.ring = Buffer.allocUnsafeSlow(bytes);
    this.slots = new Float64Array(Math.ceil(bytes / bytesPerGroup) * groupNumbers);
    // Position 0, as in an empty slot, is then already overwritten.
    this.end = 2 * bytes;
  }

  /** A copy. */
  get(key: string): Uint8Array | undefined {
    const { ring, slots } = this;
    const hash = quickHash(key);
    const slot = this.slotOf(hash);
    const age = this.end - (slots[slot + 1] as number);
    if (slots[slot] !== hash || age > ring.length) return undefined;
    const start = ((slots[slot + 1] as number) % ring.length) + headBytes;
    if (ring.readUInt16LE(start - headBytes) !== key.length) return undefined;
    for (let at = 0; at < key.length; at++) if (ring[start + at] !== key.charCodeAt(at)) return undefined;
    const value = Buffer.allocUnsafe(ring.readUInt32LE(start - 4));
    ring.copy(value, 0, start + key.length, start + key.length + value.length);
    if (age > 0.875 * ring.length) this.set(key, value);
    return value;
  }

  set(key: string, value: Uint8Array): void {
    const size = headBytes + key.length + value.length;
    if (size > this.ring.length * largestShare) return;
    const room = this.ring.length - (this.end % this.ring.length);
    if (size > room) this.end += room;
    const { ring, slots } = this;
    const hash = quickHash(key);
    const slot = this.slotOf(hash);
    slots[slot] = hash;
    slots[slot + 1] = this.end;
    const start = ring.writeUInt32LE(value.length, ring.writeUInt16LE(key.length, this.end % ring.length));
    ring.set(value, start + ring.write(key, start, 'latin1'));
    this.end += size;
  }

  delete(key: string): void {
    const hash = quickHash(key);
    const slot = this.slotOf(hash);
    if (this.slots[slot] === hash) this.slots[slot + 1] = 0;
  }

  /** The slot with this hash, or else the oldest of its group. */
  private slotOf(hash: number): number {
    const { slots } = this;
    const first = (hash % (slots.length / groupNumbers)) * groupNumbers;
    let oldest = first;
    for (let slot = first; slot < first + groupNumbers; slot += 2) {
      if (slots[slot] === hash) return slot;
      if ((slots[slot + 1] as number) < (slots[oldest + 1] as number)) oldest = slot;
    }
    return oldest;
  }
}
