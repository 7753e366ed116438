import { createReadStream } from 'node:fs';
import { WeftnetError } from '../../core/errors.ts';
import type { Files } from '../../files/types.ts';
import { withTransferProgress } from '../progress.ts';

/** Enough for many chunks, and quick on a slow machine. */
const maxBytes = 32 * 2 ** 20;

export interface LargeFile {
  readonly id: string;
  readonly bytes: Buffer;
  readonly holderIds: string[];
}

/** Node's own program is the one large file that every machine which runs the demo is sure to have. */
export async function addLargeFile(files: Files, signal: AbortSignal): Promise<LargeFile> {
  const bytes = Buffer.concat(await createReadStream(process.execPath, { end: maxBytes - 1 }).toArray());
  const { id } = await withTransferProgress('Adding', (onProgress) => files.add(bytes, { signal, onProgress }));
  const holders = (await files.stat(id, { signal }))?.holders ?? [];
  return { id, bytes, holderIds: holders.map((holder) => holder.id) };
}

export async function compareLargeFile(files: Files, { id, bytes }: LargeFile, signal: AbortSignal): Promise<void> {
  const fetched = Buffer.concat(await files.read(id, { signal }).toArray());
  if (!fetched.equals(bytes)) throw new WeftnetError('STORAGE', 'The file did not come back as it was added.');
}
