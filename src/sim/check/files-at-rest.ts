// What Tapestry and the files must come to once faults stop. Each check gives what is still wrong, or nothing.
import type { MeshNode } from '../../node/mesh-node.ts';

/** Follows the nodes' maps, from each of them, for keys that end like each node and in each digit. */
export function splitRoot(nodes: readonly MeshNode[]): string | undefined {
  const maps = new Map(nodes.map(({ id, tapestry }) => [id, tapestry.map]));
  const rootOf = (key: string, from: string, level: number): string | undefined => {
    const hop = maps.get(from)?.nextHop(key, level);
    return hop?.entry[0] ? rootOf(key, hop.entry[0].peer.id, hop.level) : maps.get(from)?.self.id;
  };
  const keys = [...maps.keys(), ...[...'0123456789abcdef'].map((digit) => digit.repeat(32))];
  const split = keys.find((key) => {
    const roots = new Set(nodes.map(({ id }) => rootOf(key, id, 0)));
    return roots.size > 1 || roots.has(undefined);
  });
  return split && `the key ${split} has no one living root`;
}

/** Every file that is pinned anywhere has exactly three sound copies, or one on each node. */
export function unevenFiles(nodes: readonly MeshNode[]): string | undefined {
  const pinned = nodes.flatMap(({ fileParts }) => fileParts.host.copies.all().filter(({ kind }) => kind === 'pinned'));
  const countOf = (id: string): number => pinned.filter((copy) => copy.id === id && copy.isSound).length;
  const uneven = pinned.find(({ id }) => countOf(id) !== Math.min(3, nodes.length));
  return uneven && `the file ${uneven.id} has ${countOf(uneven.id)} sound copies`;
}
