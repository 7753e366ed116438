// What must come to hold once faults stop. Each check gives what is still wrong, or nothing.
import { hash } from 'node:crypto';
import type { SortedTable } from '../../core/memory-storage.ts';
import type { StoredEntry } from '../../core/ports.ts';
import type { MeshNode } from '../../node/mesh-node.ts';
import { prefixes, withPrefix } from '../../shards/disk/keys.ts';
import type { ShardHost } from '../../shards/host.ts';
import { contains } from '../../shards/range.ts';
import type { ShardState } from '../../shards/shard-state.ts';

/** For a ring small enough that each node lists all the others. */
export function ringDisorder(nodes: readonly MeshNode[]): string | undefined {
  const ids = nodes.map(({ id }) => id).sort();
  const astray = nodes.find(({ id, chord }) => {
    const others = [...ids.slice(ids.indexOf(id) + 1), ...ids.slice(0, ids.indexOf(id))];
    const { predecessor, successors } = chord.neighbours();
    return predecessor?.id !== others.at(-1) || successors.map((peer) => peer.id).join() !== others.join();
  });
  return astray && `${astray.address} has the wrong neighbours`;
}

/** Every shard has all its voters, each has applied the whole log, and nobody else holds a copy. */
export function misplaced(hosts: readonly ShardHost[]): string | undefined {
  let wanted = 0;
  for (const host of hosts) {
    for (const { shard, raft } of host.led()) {
      const { voters, learners } = raft.config;
      const copies = Math.min(host.tuning.replicas, hosts.length);
      const current = hosts.filter(
        (one) => voters.some(({ id }) => id === one.self) && one.find(shard)?.raft.commit === raft.log.lastIndex,
      );
      if (voters.length + learners.length !== copies || current.length !== copies) {
        return `shard ${shard} has ${voters.length} voters, ${current.length} up to date, and ${learners.length} learners`;
      }
      wanted += copies;
    }
  }
  const held = hosts.reduce((sum, host) => sum + host.held.size, 0);
  return held === wanted ? undefined : `${held} replicas are held where ${wanted} are wanted`;
}

export function leftovers(host: ShardHost, disk: SortedTable): string | undefined {
  const stored = (prefix: string): StoredEntry[] =>
    disk.read({ ...withPrefix(prefix), limit: Number.POSITIVE_INFINITY, maxBytes: Number.POSITIVE_INFINITY }).entries;
  const states = [...host.held].flatMap(({ state }) => state ?? []);
  const isUsed = (key: string): boolean =>
    states.some(
      (state) => key.startsWith(prefixes.data + state.volume.id) && contains(state, key.slice(key.indexOf('\0') + 1)),
    );
  const isClean = stored(prefixes.garbage).length === 0 && stored(prefixes.data).every(([key]) => isUsed(key));
  return isClean ? undefined : `${host.rpc.self.address} keeps data that no replica uses`;
}

/** Compares the records themselves, among replicas that have applied the same entries. */
export async function differingData(hosts: readonly ShardHost[]): Promise<string | undefined> {
  const copies = hosts.flatMap(({ held }) => [...held]);
  const points = copies.map(({ shard, raft }) => `entry ${raft.commit} of shard ${shard}`);
  const digests = await Promise.all(copies.map(({ state }) => digestOf(state as ShardState)));
  const point = points.find((one, at) => digests[at] !== digests[points.indexOf(one)]);
  return point && `replicas disagree: on the data after ${point}`;
}

async function digestOf({ volume, start, end }: ShardState): Promise<string> {
  let digest = '';
  for await (const page of volume.pages({ start, end })) {
    for (const [key, value] of page) digest = hash('sha1', digest + key + hash('sha1', value));
  }
  return digest;
}
