import { hasCode, messageOf, WeftnetError } from '../../core/errors.ts';
import type { FileSystem } from '../../core/file-system.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import { runBulk } from '../../records/bulk.ts';
import type { Kind } from '../../records/layout.ts';
import { Names } from '../../records/names.ts';
import type { Store } from '../../records/types.ts';
import { decodeValue } from '../../records/values.ts';
import type { MeshClient } from '../mesh-client.ts';
import type { Contents } from './backup.ts';
import { type Block, readBlocks, type SavedRecord } from './backup-format.ts';

export interface RestoreOptions extends WaitOptions {
  /** Which record wins where both sides have the key. Without it, a name that holds any record is refused. */
  existing?: 'keep' | 'overwrite';
  /** The file is read twice, and both readings count. */
  onProgress?: (doneBytes: number, totalBytes: number) => void;
}

export interface RestoreReport extends Contents {
  /** Records of the backup that were not written: the mesh has their key, or their time is over. */
  kept: number;
  expired: number;
}

/** Writes nothing until the whole backup is verified and every name is known to be free. Never deletes. */
export async function restore(
  client: MeshClient,
  fileSystem: FileSystem,
  path: string,
  { existing, onProgress, ...wait }: RestoreOptions = {},
): Promise<RestoreReport> {
  const contents = await fileSystem.contents(path);
  const { size } = contents;
  if (size === undefined) {
    throw new WeftnetError(
      'INVALID_ARGUMENT',
      `A backup is read twice, and ${path} is a pipe. Save it to a file first.`,
    );
  }
  const read = (pass: number): AsyncGenerator<Block, undefined> =>
    readBlocks(path, contents, (bytes) => onProgress?.(pass * size + bytes, 2 * size));

  const names = new Map<string, Kind>();
  for await (const block of read(0)) {
    wait.signal?.throwIfAborted();
    if (block.kind === 'name') names.set(block.name, block.layout);
  }
  for (const [name, layout] of names) await checkName(client, name, layout, existing !== undefined, wait);
  try {
    return await new Restoration(client, existing === 'overwrite', wait).run(read(1));
  } catch (error) {
    if (!(error instanceof WeftnetError)) throw error;
    const remedy = `To finish it, run it again with --existing ${existing ?? 'keep'}.`;
    throw new WeftnetError('OUTCOME_UNKNOWN', `The restore stopped part of the way. ${messageOf(error)} ${remedy}`);
  }
}

async function checkName(
  client: MeshClient,
  name: string,
  layout: Kind,
  mayHoldData: boolean,
  wait: WaitOptions,
): Promise<void> {
  const present = await client.kindOf(name, wait);
  if (present && present !== layout) {
    const message = `"${name}" is ${layout} in the backup and ${present} in this mesh, so nothing was restored.`;
    throw new WeftnetError('WRONG_KIND', `${message} Restore into another mesh.`);
  }
  if (!present || mayHoldData) return;
  for await (const _ of client.catalogue[layout](name).scan(wait)) {
    const remedy = 'Say which record wins where both have a key: --existing keep, or --existing overwrite.';
    throw new WeftnetError('INVALID_ARGUMENT', `"${name}" already holds records, so nothing was restored. ${remedy}`);
  }
}

class Restoration {
  private readonly report: RestoreReport = { names: 0, records: 0, files: 0, kept: 0, expired: 0 };

  constructor(
    private readonly client: MeshClient,
    private readonly overwrites: boolean,
    private readonly wait: WaitOptions,
  ) {}

  async run(blocks: AsyncGenerator<Block, undefined>): Promise<RestoreReport> {
    const { client, report, wait } = this;
    const names = new Names(client.router);
    let store: Store<unknown> | undefined;
    for await (const block of blocks) {
      if (block.kind === 'name') {
        // So that an empty one keeps its kind too.
        await names.find(block.name, block.layout, wait);
        store = client.catalogue[block.layout](block.name);
        report.names++;
      } else if (block.kind === 'records') {
        const run = (record: SavedRecord): Promise<void> => this.put(store as Store<unknown>, record);
        await runBulk(block.records, { run });
      } else if (block.kind === 'file') {
        const { id } = await client.files.add(chunksOf(blocks, block.size), { ...wait, copies: block.copies });
        if (id !== block.id) throw new WeftnetError('STORAGE', `The file ${block.id} was stored as ${id}.`);
        report.files++;
      }
    }
    return report;
  }

  private async put(store: Store<unknown>, { key, value, expiresAt }: SavedRecord): Promise<void> {
    const { report } = this;
    const ttlMs = expiresAt === 0 ? undefined : expiresAt - this.client.runtime.clock.wall();
    if (ttlMs !== undefined && ttlMs <= 0) return void report.expired++;
    try {
      await store.put(key, decodeValue(value), { ...this.wait, ttlMs, ifAbsent: !this.overwrites || undefined });
      report.records++;
    } catch (error) {
      if (!hasCode(error, 'CONFLICT')) throw error;
      report.kept++;
    }
  }
}

/** Takes one file's chunks, and leaves the rest of the blocks open. */
async function* chunksOf(blocks: AsyncIterator<Block, undefined>, size: number): AsyncGenerator<Uint8Array> {
  for (let done = 0; done < size; ) {
    const { value } = await blocks.next();
    if (value?.kind !== 'chunk') throw new WeftnetError('INVALID_ARGUMENT', 'A file in the backup is incomplete.');
    done += value.bytes.length;
    yield value.bytes;
  }
}
