// Seeded dice, and the ways in which the fuzz tests spoil their input.
// `FUZZ_SCALE=100 FUZZ_SEED=7 npx vitest run test/hardening` runs them for longer, and on other input.
import { World } from '../../src/sim/world/world.ts';

export const seed = Number(process.env.FUZZ_SEED ?? 1);
export const rounds = (usual: number) => Math.ceil(usual * Number(process.env.FUZZ_SCALE ?? 1));

const edgeBytes = [0, 1, 2, 0x7f, 0x80, 0xfc, 0xfd, 0xfe, 0xff];
const edgeNumbers = [0, 1, 2, 255, 65_536, 2 ** 31, 2 ** 32, 2 ** 52, Number.MAX_SAFE_INTEGER];
const edgeTexts = ['', '\0', '..', '../x', '__proto__', 'Ā', '\u{10ffff}', 'f'.repeat(64), 'x'.repeat(2000)];

export class Fuzzer {
  private readonly random = new World({ seed }).random;

  below(limit: number) {
    return this.random.below(limit);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** Mostly small numbers, which pass for lengths and tags. */
  bytes(length: number) {
    return Buffer.from(Array.from({ length }, () => (this.below(4) > 0 ? this.below(3) : this.below(256))));
  }

  /** A copy with one to three bytes or stretches changed, added or taken out. It may happen to equal the original. */
  spoil(original: Uint8Array): Buffer {
    let bytes = Buffer.from(original);
    for (let left = 1 + this.below(3); left > 0; left--) {
      const at = this.below(bytes.length + 1);
      const splice = (length: number, added: Iterable<number>) =>
        Buffer.concat([bytes.subarray(0, at), Buffer.from([...added]), bytes.subarray(at + length)]);
      bytes = this.pick([
        () => splice(1, [bytes[at] ^ (1 << this.below(8))]),
        () => splice(1, [this.pick(edgeBytes)]),
        () => splice(5, [0xfe, 0xff, 0xff, 0xff, 0x7f]),
        () => splice(0, this.bytes(1 + this.below(8))),
        () => splice(1 + this.below(8), []),
        () => bytes.subarray(0, at),
      ])();
    }
    return bytes;
  }

  /** A copy of the same shape with some odd parts, so that it gets past a parser and reaches what lies behind. */
  twist(value) {
    if (value instanceof Uint8Array) return this.spoil(value);
    if (typeof value === 'number') return this.pick([...edgeNumbers, value + 1]);
    if (typeof value === 'boolean') return !value;
    if (typeof value === 'string') return this.pick([...edgeTexts, value.slice(1), value + value]);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value) && this.below(3) === 0) return this.pick([[], [...value, ...value]]);
    const names = Object.keys(value).filter((name) => name !== 'kind');
    if (names.length === 0) return value;
    const name = this.pick(names);
    return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [name]: this.twist(value[name]) });
  }
}
