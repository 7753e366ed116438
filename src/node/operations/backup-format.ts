// A backup is the line "weftnet backup 1" and then blocks. Each block is the length of its body in four bytes, most
// significant first, a checksum, and the body. The checksum is the SHA-256 of the one before it and the body, so no
// block can be changed, moved or left out. The last block says that it is the last.
import { hash } from 'node:crypto';
import { array, bytes, decode, encode, oneOf, string, struct, uint, union } from '../../core/codec.ts';
import { WeftnetError } from '../../core/errors.ts';
import type { FileContents, OpenFile } from '../../core/file-system.ts';
import { limits } from '../../core/limits.ts';
import type { Kind } from '../../records/layout.ts';

export interface SavedRecord {
  readonly key: string;
  /** 0 for never. */
  readonly expiresAt: number;
  readonly value: Uint8Array;
}

/** Records belong to the last `name` before them, and chunks to the last `file`. */
export type Block =
  | { readonly kind: 'name'; readonly name: string; readonly layout: Kind }
  | { readonly kind: 'records'; readonly records: SavedRecord[] }
  | { readonly kind: 'file'; readonly id: string; readonly size: number; readonly copies: number }
  | { readonly kind: 'chunk'; readonly bytes: Uint8Array }
  | { readonly kind: 'end' };

const block = union<Block>({
  name: { name: string, layout: oneOf(['hashed', 'ordered']) },
  records: { records: array(struct<SavedRecord>({ key: string, expiresAt: uint, value: bytes })) },
  file: { id: string, size: uint, copies: uint },
  chunk: { bytes },
  end: {},
});

const title = 'weftnet backup ';
const heading = Buffer.from(`${title}1\n`);
const lengthBytes = 4;
const headBytes = lengthBytes + 32;

const checksum = (previous: Uint8Array, body: Uint8Array): Buffer =>
  Buffer.from(hash('sha256', Buffer.concat([previous, body]), 'hex'), 'hex');

/** Gives the size of the file. */
export async function writeBlocks(file: OpenFile, blocks: AsyncIterable<Block>): Promise<number> {
  let position = heading.length;
  let sum: Buffer = heading;
  const append = async (one: Block): Promise<void> => {
    const body = encode(block, one);
    const length = Buffer.alloc(lengthBytes);
    length.writeUInt32BE(body.length);
    sum = checksum(sum, body);
    await file.write(position, Buffer.concat([length, sum, body]));
    position += headBytes + body.length;
  };
  await file.write(0, heading);
  for await (const one of blocks) await append(one);
  await append({ kind: 'end' });
  return position;
}

export async function isBackupOrEmpty(contents: FileContents): Promise<boolean> {
  for await (const start of contents.bytes()) return Buffer.from(start.subarray(0, title.length)).toString() === title;
  return true;
}

function parse(body: Buffer): Block | undefined {
  try {
    return decode(block, body);
  } catch {
    return undefined;
  }
}

/** Records must follow a name, and a file must be followed by exactly its bytes. */
class BlockOrder {
  private hasName = false;
  private owedBytes = 0;

  admits(next: Block): boolean {
    if (next.kind === 'chunk') {
      this.owedBytes -= next.bytes.length;
      return this.owedBytes >= 0;
    }
    if (this.owedBytes > 0) return false;
    if (next.kind === 'file') this.owedBytes = next.size;
    if (next.kind === 'name') this.hasName = true;
    return next.kind !== 'records' || this.hasName;
  }
}

/** Gives no block before it is verified, and ends only if the file is whole. `onProgress` counts bytes. */
export async function* readBlocks(
  path: string,
  contents: FileContents,
  onProgress?: (bytes: number) => void,
): AsyncGenerator<Block, undefined> {
  const refuse = (why: string): WeftnetError => new WeftnetError('INVALID_ARGUMENT', `${path} ${why}`);
  const source = contents.bytes()[Symbol.asyncIterator]();
  let held = Buffer.alloc(0);
  let position = 0;
  const takeUpTo = async (length: number): Promise<Buffer> => {
    while (held.length < length) {
      const { done, value } = await source.next();
      if (done) break;
      held = Buffer.concat([held, value]);
    }
    const taken = held.subarray(0, length);
    held = held.subarray(length);
    position += taken.length;
    return taken;
  };
  const take = async (length: number): Promise<Buffer> => {
    const taken = await takeUpTo(length);
    if (taken.length === length) return taken;
    throw refuse(`is cut short: it ends after ${position} bytes, in the middle of the backup. Copy it again.`);
  };

  try {
    if ((await takeUpTo(title.length)).toString() !== title) throw refuse('is not a Weftnet backup.');
    if (!(await take(heading.length - title.length)).equals(heading.subarray(title.length))) {
      throw refuse('is in a format that this version of Weftnet does not know. Upgrade to restore it.');
    }
    const order = new BlockOrder();
    for (let sum: Buffer = heading; ; ) {
      const damage = `is damaged: the block at byte ${position} does not match its checksum. Use another copy.`;
      const head = await take(headBytes);
      if (head.readUInt32BE() > limits.maxFrameBytes) throw refuse(damage);
      const body = await take(head.readUInt32BE());
      sum = checksum(sum, body);
      if (!sum.equals(head.subarray(lengthBytes))) throw refuse(damage);
      onProgress?.(position);
      const one = parse(body);
      if (!one || !order.admits(one))
        throw refuse(`is damaged: the block that ends at byte ${position} makes no sense.`);
      if (one.kind === 'end') break;
      yield one;
    }
    if ((await takeUpTo(1)).length > 0) throw refuse('is damaged: more follows the end of the backup.');
  } finally {
    await source.return?.();
  }
}
