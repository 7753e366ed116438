import { hash } from 'node:crypto';
import { WeftnetError } from '../core/errors.ts';

// A manifest is the text "weftnet1", the file's size in eight bytes, most significant first, and the SHA-256 of each
// chunk. A file's id is the SHA-256 of its manifest, so none of this can change without changing the ids.
const magic = Buffer.from('weftnet1');
const headerBytes = magic.length + 8;
const hashBytes = 32;

/** Small enough that hashing one, or a heartbeat's wait behind one, goes unnoticed. */
export const chunkBytes = 512 * 1024;
/** Its manifest must fit in one frame. */
export const maxFileBytes = 100 * 2 ** 30;

export function isFileId(id: unknown): id is string {
  return typeof id === 'string' && /^[\da-f]{64}$/.test(id);
}

export function checkFileId(id: unknown): void {
  if (isFileId(id)) return;
  throw new WeftnetError('INVALID_ARGUMENT', 'A file id is 64 lower-case hexadecimal digits, as `add` gives it.');
}

/** The key under which holders publish the file in Tapestry. */
export function keyOfFile(id: string): string {
  return id.slice(0, 32);
}

export function chunkCount(size: number): number {
  return Math.ceil(size / chunkBytes);
}

export function chunkLength(size: number, index: number): number {
  return Math.min(chunkBytes, size - index * chunkBytes);
}

export function manifestLength(size: number): number {
  return headerBytes + hashBytes * chunkCount(size);
}

export function hashOf(bytes: Uint8Array): string {
  return hash('sha256', bytes, 'hex');
}

export class Manifest {
  private constructor(
    readonly id: string,
    readonly size: number,
    readonly bytes: Buffer,
  ) {}

  static of(size: number, chunkHashes: readonly string[]): Manifest {
    const bytes = Buffer.alloc(manifestLength(size));
    bytes.writeBigUInt64BE(BigInt(size), magic.copy(bytes));
    bytes.write(chunkHashes.join(''), headerBytes, 'hex');
    return new Manifest(hashOf(bytes), size, bytes);
  }

  /** Nothing unless these are the very bytes that the id names. */
  static verify(id: string, size: number, given: Uint8Array): Manifest | undefined {
    if (given.length !== manifestLength(size) || hashOf(given) !== id) return undefined;
    const bytes = Buffer.from(given);
    return bytes.readBigUInt64BE(magic.length) === BigInt(size) ? new Manifest(id, size, bytes) : undefined;
  }

  matches(index: number, chunk: Uint8Array): boolean {
    const at = headerBytes + index * hashBytes;
    return hashOf(chunk) === this.bytes.toString('hex', at, at + hashBytes);
  }
}
