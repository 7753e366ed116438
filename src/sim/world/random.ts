import { hash } from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plusFromState } from 'pure-rand/generator/xoroshiro128plus';
import type { Random } from '../../core/ports.ts';

export class SeededRandom implements Random {
  private readonly generator: ReturnType<typeof xoroshiro128plusFromState>;

  constructor(seed: number | string) {
    // The generator's own seeding gives neighbouring seeds nearly the same first numbers.
    const digest = hash('sha256', String(seed), 'buffer');
    this.generator = xoroshiro128plusFromState([0, 4, 8, 12].map((offset) => digest.readInt32LE(offset)));
  }

  fraction(): number {
    return uniformFloat64(this.generator);
  }

  hex(digits: number): string {
    const bytes = Buffer.allocUnsafe(Math.ceil(digits / 2));
    for (let i = 0; i < bytes.length; i++) bytes[i] = this.generator.next() >>> 24;
    return bytes.toString('hex').slice(0, digits);
  }

  /** A whole number in [0, bound). */
  below(bound: number): number {
    return Math.floor(this.fraction() * bound);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  /** The time until the next of some events that come at random, this far apart on average. */
  gap(mean: number): number {
    return -mean * Math.log(1 - this.fraction());
  }

  /** An independent stream, so that one user's draws do not shift another's. */
  fork(): SeededRandom {
    return new SeededRandom(this.hex(32));
  }
}
