import { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';

/** CBOR's major types (RFC 8949). */
export const major = { uint: 0, negint: 1, bytes: 2, text: 3, array: 4, map: 5, tag: 6, simple: 7 } as const;
export const simple = { false: 20, true: 21, null: 22 } as const;

/** The tag and the length in front of a `Uint8Array` come on top, so that one of the largest size fits. */
const maxBytes = limits.maxValueBytes + 7;
const longestHead = 9;
const firstBytes = 128;

export function tooLarge(): WeftnetError {
  const limit = `${limits.maxValueBytes / 2 ** 20} MiB`;
  return new WeftnetError('TOO_LARGE', `The value is larger than ${limit}. Split it over several keys.`);
}

/** Writes the items of one value as they are checked. Handing them to cborg as a list takes five times as long. */
export class CborWriter {
  private buffer = Buffer.allocUnsafe(firstBytes);
  private end = 0;

  get written(): Buffer {
    if (this.end > maxBytes) throw tooLarge();
    return this.buffer.subarray(0, this.end);
  }

  /** `following` is how many bytes of content to make room for. */
  head(type: number, number: number, following = 0): void {
    const buffer = this.roomFor(following);
    const first = (minor: number): number => buffer.writeUInt8((type << 5) | minor, this.end);
    if (number < 24) this.end = first(number);
    else if (number < 2 ** 8) this.end = buffer.writeUInt8(number, first(24));
    else if (number < 2 ** 16) this.end = buffer.writeUInt16BE(number, first(25));
    else if (number < 2 ** 32) this.end = buffer.writeUInt32BE(number, first(26));
    else this.end = buffer.writeBigUInt64BE(BigInt(number), first(27));
  }

  float(number: number): void {
    const buffer = this.roomFor(0);
    this.end = buffer.writeDoubleBE(number, buffer.writeUInt8((major.simple << 5) | 27, this.end));
  }

  text(text: string): void {
    const size = Buffer.byteLength(text);
    this.head(major.text, size, size);
    this.end += this.buffer.write(text, this.end);
  }

  bytes(bytes: Uint8Array): void {
    this.head(major.bytes, bytes.length, bytes.length);
    this.buffer.set(bytes, this.end);
    this.end += bytes.length;
  }

  private roomFor(contentBytes: number): Buffer {
    const needed = this.end + contentBytes + longestHead;
    if (needed <= this.buffer.length) return this.buffer;
    if (contentBytes > limits.maxValueBytes || needed - longestHead > maxBytes) throw tooLarge();
    const larger = Buffer.allocUnsafe(Math.max(needed, 2 * this.buffer.length));
    this.buffer.copy(larger, 0, 0, this.end);
    this.buffer = larger;
    return larger;
  }
}
