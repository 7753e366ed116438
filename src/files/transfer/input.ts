import { WeftnetError } from '../../core/errors.ts';
import type { FileSystem } from '../../core/file-system.ts';
import { chunkBytes, maxFileBytes } from '../manifest.ts';
import type { FileSource } from '../types.ts';

/** What is being added. Only one whose size is known can be read a second time. */
export interface Input {
  readonly size: number | undefined;
  chunks(): AsyncGenerator<Uint8Array>;
}

export async function inputOf(source: FileSource, fileSystem: FileSystem): Promise<Input> {
  if (typeof source === 'string') {
    const { size, bytes } = await fileSystem.contents(source);
    return { size: checked(size), chunks: () => cut(bytes()) };
  }
  if (source instanceof Uint8Array) return { size: checked(source.length), chunks: () => cut([source]) };
  if (typeof source?.[Symbol.asyncIterator] === 'function') return { size: undefined, chunks: () => cut(source) };
  throw new WeftnetError('INVALID_ARGUMENT', 'Give a path, a Uint8Array or a stream of bytes to add.');
}

function checked(size: number | undefined): number | undefined {
  if (size === undefined || size <= maxFileBytes) return size;
  throw new WeftnetError('TOO_LARGE', `A file may have at most ${maxFileBytes / 2 ** 30} GiB. Split this one.`);
}

/** Copies as it cuts, since a stream may use its buffer again while a chunk is still on its way. */
async function* cut(pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  let chunk = Buffer.allocUnsafe(chunkBytes);
  let filled = 0;
  let size = 0;
  for await (const given of pieces) {
    const piece = typeof given === 'string' ? Buffer.from(given) : given;
    if (!(piece instanceof Uint8Array))
      throw new WeftnetError('INVALID_ARGUMENT', 'The stream must give bytes or text.');
    size += piece.length;
    checked(size);
    for (let from = 0; from < piece.length; ) {
      const part = piece.subarray(from, from + chunkBytes - filled);
      chunk.set(part, filled);
      filled += part.length;
      from += part.length;
      if (filled < chunkBytes) continue;
      yield chunk;
      chunk = Buffer.allocUnsafe(chunkBytes);
      filled = 0;
    }
  }
  if (filled > 0) yield chunk.subarray(0, filled);
}
