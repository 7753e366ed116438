import { quickHash } from '../../core/ids.ts';

const windowMs = 1000;
const fewestSlots = 2 ** 10;
const mostSlots = 2 ** 18;

/** Counts the reads of each key in the present second, in fixed memory. Keys that share a slot count together. */
export class Tally {
  /** Of all keys, in this second and in the one before. */
  total = 0;
  lastTotal = 0;
  private slots = new Uint16Array(fewestSlots);
  private endsAt = Number.NEGATIVE_INFINITY;

  /** Gives the count with this read. */
  add(key: string, now: number): number {
    if (now >= this.endsAt) this.turn(now);
    // A table that fills up would make every key look hot.
    if (++this.total > this.slots.length / 4 && this.slots.length < mostSlots)
      this.slots = new Uint16Array(this.slots.length * 16);
    const slot = this.slotOf(key);
    const count = Math.min(0xffff, (this.slots[slot] as number) + 1);
    this.slots[slot] = count;
    return count;
  }

  forget(key: string): void {
    this.slots[this.slotOf(key)] = 0;
  }

  private turn(now: number): void {
    this.lastTotal = now < this.endsAt + windowMs ? this.total : 0;
    this.total = 0;
    this.endsAt = now + windowMs;
    this.slots.fill(0);
  }

  private slotOf(key: string): number {
    return quickHash(key) & (this.slots.length - 1);
  }
}
