import { hashKey } from '../../core/ids.ts';

const wordDigits = 32;

/**
 * An endless string of binary digits. The buckets whose vectors share the first i digits make one list of level i.
 * It follows from the id, so it outlives a failover and is never sent.
 */
export class MembershipVector {
  private readonly words: number[] = [];

  constructor(private readonly id: number) {}

  /** The length of the common prefix: the highest level at which two different buckets are in one list. */
  sharedDigits(otherId: number): number {
    const other = new MembershipVector(otherId);
    for (let index = 0; ; index++) {
      const difference = this.extendTo(index) ^ other.extendTo(index);
      if (difference !== 0) return index * wordDigits + Math.clz32(difference);
    }
  }

  private extendTo(index: number): number {
    this.words[index] ??= Number.parseInt(hashKey(`membership ${this.id} ${index}`).slice(0, wordDigits / 4), 16) | 0;
    return this.words[index];
  }
}
