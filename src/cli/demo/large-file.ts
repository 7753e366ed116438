import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { WeftnetError } from '../../core/errors.ts';
import type { Files } from '../../files/types.ts';
import { withTransferProgress } from '../progress.ts';

/** The one large file that every machine which runs the demo is sure to have. */
const path = process.execPath;

export async function addLargeFile(
  files: Files,
  signal: AbortSignal,
): Promise<{ id: string; size: number; holderIds: string[] }> {
  const added = await withTransferProgress('Adding', (onProgress) => files.add(path, { signal, onProgress }));
  const holders = (await files.stat(added.id, { signal }))?.holders ?? [];
  return { ...added, holderIds: holders.map(({ id }) => id) };
}

export async function compareLargeFile(files: Files, id: string, signal: AbortSignal): Promise<void> {
  const [fetched, original] = await Promise.all([files.read(id, { signal }), createReadStream(path)].map(digestOf));
  if (fetched !== original) throw new WeftnetError('STORAGE', 'The file did not come back as it was added.');
}

async function digestOf(stream: AsyncIterable<Uint8Array>): Promise<string> {
  const hash = createHash('sha256');
  for await (const bytes of stream) hash.update(bytes);
  return hash.digest('hex');
}
