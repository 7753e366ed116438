import { WeftnetError } from '../../core/errors.ts';
import type { FileSystem, OpenFile } from '../../core/file-system.ts';
import { quickHash } from '../../core/ids.ts';
import { chunkBytes, chunkCount, chunkLength } from '../manifest.ts';
import type { OnFileProgress } from '../types.ts';
import type { Download } from './download.ts';
import type { Transfer } from './transfer.ts';

/** What a name has past 56 characters, which leaves room for a suffix in 255 bytes. */
const nameTail = /(?<=[^/\\]{56})[^/\\]+$/u;

export async function checkTarget(fileSystem: FileSystem, path: string): Promise<void> {
  const isPath = typeof path === 'string' && /[^/\\]$/.test(path);
  if (isPath && (await fileSystem.isReplaceable(path))) return;
  const why = isPath ? `${path} is a folder, a link or a device` : 'That is not the path of a file';
  throw new WeftnetError('INVALID_ARGUMENT', `${why}. Give the path of a plain file, new or to be replaced.`);
}

/**
 * Writes a file beside its path and renames it when it is whole. What an interruption leaves there is verified and
 * used by the next try, so resuming needs no other state and trusts none.
 */
export async function save(
  fileSystem: FileSystem,
  download: Download,
  transfer: Transfer,
  path: string,
  onProgress: OnFileProgress | undefined,
): Promise<void> {
  const { id, size } = download.manifest;
  const partialPath = `${path.replace(nameTail, (tail) => `~${quickHash(tail).toString(16)}`)}.${id.slice(0, 12)}.partial`;
  let reported = 0;
  onProgress?.(0, size);
  for (let isInPlace = false; !isInPlace; ) {
    const file = await fileSystem.open(partialPath, path);
    try {
      if (file.size > size) {
        await fileSystem.remove(partialPath);
        continue;
      }
      let done = 0;
      for await (const length of transfer.inOrder(0, chunkCount(size), (index) => saveChunk(file, download, index))) {
        done += length;
        reported = Math.max(reported, done);
        onProgress?.(reported, size);
      }
      await file.sync();
      transfer.options.signal.throwIfAborted();
      // Another fetch of this file to this path may have shared the partial file, and moved it first.
      isInPlace = await file.moveTo(path);
    } finally {
      await file.close();
    }
  }
}

async function saveChunk(file: OpenFile, download: Download, index: number): Promise<number> {
  const { manifest } = download;
  const position = index * chunkBytes;
  const length = chunkLength(manifest.size, index);
  const isThere = position < file.size && manifest.matches(index, await file.read(position, length));
  if (!isThere) await file.write(position, await download.chunk(index));
  return length;
}
