import { hasCode, messageOf, WeftnetError } from '../../core/errors.ts';
import type { FileSystem } from '../../core/file-system.ts';
import { limits } from '../../core/limits.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import type { FileInfo } from '../../files/types.ts';
import { hashedName } from '../../records/tables.ts';
import { encodeValue } from '../../records/values.ts';
import type { MeshClient } from '../mesh-client.ts';
import { type Block, isBackupOrEmpty, type SavedRecord, writeBlocks } from './backup-format.ts';

export interface BackupOptions extends WaitOptions {
  /** Told how many bytes of data have been read. */
  onProgress?: (bytes: number) => void;
}

export interface Contents {
  names: number;
  records: number;
  files: number;
}

/** Writes every record and file to `path`, which gets a whole backup or stays as it was. */
export async function backUp(
  client: MeshClient,
  fileSystem: FileSystem,
  path: string,
  { onProgress, ...wait }: BackupOptions = {},
): Promise<Contents & { bytes: number }> {
  await checkTarget(fileSystem, path);
  const contents: Contents = { names: 0, records: 0, files: 0 };
  async function* blocks(): AsyncGenerator<Block> {
    let bytes = 0;
    for await (const block of everything(client, wait)) {
      if (block.kind === 'name') contents.names++;
      if (block.kind === 'file') contents.files++;
      if (block.kind === 'chunk') bytes += block.bytes.length;
      if (block.kind === 'records') {
        contents.records += block.records.length;
        for (const record of block.records) bytes += sizeOf(record);
      }
      onProgress?.(bytes);
      yield block;
    }
  }

  const draft = `${path}.${client.runtime.random.hex(8)}.partial`;
  const file = await fileSystem.open(draft);
  try {
    const bytes = await writeBlocks(file, blocks());
    await file.sync();
    if (!(await file.moveTo(path)))
      throw new WeftnetError('STORAGE', `${draft} was removed while it was being written.`);
    return { ...contents, bytes };
  } finally {
    await file.close();
    await fileSystem.remove(draft);
  }
}

async function checkTarget(fileSystem: FileSystem, path: string): Promise<void> {
  if (await fileSystem.isReplaceable(path)) {
    const present = await fileSystem.contents(path).catch((error: WeftnetError) => {
      return (error.cause as { code?: string } | undefined)?.code === 'EACCES' ? Promise.reject(error) : undefined;
    });
    if (!present || (await isBackupOrEmpty(present))) return;
  }
  throw new WeftnetError(
    'INVALID_ARGUMENT',
    `${path} exists, and is not an earlier backup. Give the path of a new file.`,
  );
}

const sizeOf = ({ key, value }: SavedRecord): number => key.length + value.length;

async function* everything(client: MeshClient, wait: WaitOptions): AsyncGenerator<Block> {
  for await (const { key: name, value: first } of client.catalogue.names().scan(wait)) {
    const layout = first === hashedName ? 'hashed' : 'ordered';
    yield { kind: 'name', name, layout };
    let records: SavedRecord[] = [];
    let bytes = 0;
    for await (const { key, value, expiresAt = 0 } of client.catalogue[layout](name).scan(wait)) {
      const record = { key, expiresAt, value: encodeValue(value) };
      records.push(record);
      bytes += sizeOf(record);
      if (bytes < limits.pageBytes) continue;
      yield { kind: 'records', records };
      [records, bytes] = [[], 0];
    }
    if (records.length > 0) yield { kind: 'records', records };
  }
  for await (const file of client.files.list(wait)) yield* fileBlocks(client, file, wait);
}

async function* fileBlocks(
  client: MeshClient,
  { id, size, copies }: FileInfo,
  wait: WaitOptions,
): AsyncGenerator<Block> {
  let isBegun = false;
  try {
    for await (const chunk of client.files.read(id, wait) as AsyncIterable<Uint8Array>) {
      if (!isBegun) yield { kind: 'file', id, size, copies };
      isBegun = true;
      for (let at = 0; at < chunk.length; at += 4 * limits.pageBytes) {
        yield { kind: 'chunk', bytes: chunk.subarray(at, at + 4 * limits.pageBytes) };
      }
    }
    if (!isBegun) yield { kind: 'file', id, size, copies };
  } catch (error) {
    // It was removed after it was listed.
    if (!isBegun && hasCode(error, 'NOT_FOUND')) return;
    if (!(error instanceof WeftnetError)) throw error;
    const remedy = 'Try again, or if it is lost, remove it.';
    throw new WeftnetError('UNAVAILABLE', `The file ${id} cannot be read. ${messageOf(error)} ${remedy}`);
  }
}
