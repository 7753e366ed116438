import { type Peer, positionOf } from '../core/ids.ts';
import { MemoryFileSystem, MemoryVolume } from '../core/memory-file-system.ts';
import { Catalog } from '../files/catalog.ts';
import { FileClient } from '../files/file-client.ts';
import { FileHost } from '../files/file-host.ts';
import type { Chord } from '../overlays/chord/chord.ts';
import { covers, pointOf } from '../overlays/specialization/profile.ts';
import type { Specialization } from '../overlays/specialization/specialization.ts';
import type { Tapestry } from '../overlays/tapestry/tapestry.ts';
import type { ShardHost } from '../shards/host.ts';
import { candidateCount, Survey } from '../shards/placement/survey.ts';
import type { FileAccess } from './files.ts';
import type { NodePorts, NodeSettings } from './settings.ts';

/** The number is the version of the folder's layout. */
const subfolder = 'files-1';

export interface FileParts {
  readonly host: FileHost;
  readonly client: FileClient;
}

/** Wires a node's files to the rest of it. */
export function filePartsOf(
  { runtime, rpc, gateway, store }: FileAccess,
  { zone, fileQuotaBytes }: NodeSettings,
  { fileSystem, storage }: NodePorts,
  {
    chord,
    tapestry,
    overlay,
    shardHost,
  }: { chord: Chord; tapestry: Tapestry; overlay: Specialization; shardHost: ShardHost },
): FileParts {
  const neighbourhood = async (fileId: string): Promise<Peer[] | undefined> => {
    const near = await new Survey(chord, rpc).successors(positionOf(fileId));
    if (!near) return undefined;
    const point = pointOf(fileId);
    const best = overlay
      .ranked(point)
      .slice(0, candidateCount)
      .map(({ profile }) => profile);
    const specialists = best.filter((profile) => profile.range < 1 && covers(profile, point));
    // A ring that looks small may only be mending, and must not pass for a mesh with no room for more copies.
    const voters = near.length === candidateCount ? [] : [...shardHost.held].flatMap(({ raft }) => raft.config.voters);
    return [...new Map([...specialists, ...voters, ...near].map((peer) => [peer.id, peer])).values()];
  };
  const { peers, tuning } = shardHost;
  const catalog = new Catalog(store);
  const context = { runtime, rpc, gateway, catalog, zone, peers, neighbourhood, replaceAfterMs: tuning.replaceAfterMs };
  const inMemory = (): MemoryFileSystem =>
    new MemoryFileSystem(new MemoryVolume(), () => new Promise((resolve) => runtime.clock.soon(resolve)));
  const place = {
    fileSystem: storage.folder === undefined ? inMemory() : fileSystem,
    folder: `${storage.folder ?? ''}/${subfolder}`,
    quotaBytes: fileQuotaBytes,
  };
  const host = new FileHost(context, place, tapestry, overlay, () => chord.neighbours().successors);
  chord.onChange(() => host.membersChanged());
  return { host, client: new FileClient(context, fileSystem, host.copies) };
}
