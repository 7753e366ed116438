import type { Peer } from '../../core/ids.ts';
import { allOf, hashedSpace, type Range, without } from '../range.ts';
import type { Copy, Group } from './groups.ts';
import type { Order, Piece } from './protocol.ts';

export interface Assignment {
  readonly to: Peer;
  readonly order: Order;
}

/** A stretch of a space, and where its data is to come from: from nowhere, if no copy is left. */
interface Tile extends Range {
  readonly group: Group | undefined;
}

export interface Means {
  newShardId(): number;
  /** A node for a shard that begins empty. */
  anyNode(): Peer;
}

/**
 * The orders that make one space whole again, around its living shards. `groups` are those of the space, all living
 * or lost, and `first` is a collection's first bucket. Any part of the orders may be carried out alone: planning again
 * then finds the rest.
 */
export function planSpace(space: string, first: number, groups: readonly Group[], means: Means): Assignment[] {
  const isChain = space !== hashedSpace;
  const tiles = tile(
    allOf(space),
    groups.filter(({ best }) => !isChain || best.first === first),
  );
  const placed = tiles.map(({ start, end, group }, at) => {
    const left = tiles[at - 1]?.group;
    // The name's record and a living neighbour's link cannot be changed, so the bucket takes the id that they hold.
    const linked = at === 0 ? first : left?.standing === 'living' ? left.best.right : undefined;
    const own = group?.best.start === start ? group.best.shard : undefined;
    const shard = (isChain ? linked : undefined) ?? own ?? means.newShardId();
    return { start, end, group, shard, holder: group?.best.holder ?? means.anyNode() };
  });

  const assignments = new Map<Group | number, Assignment>();
  placed.forEach(({ start, end, group, shard, holder }, at) => {
    if (group?.standing === 'living') return;
    const next = isChain ? placed[at + 1] : undefined;
    const piece: Piece = { shard, start, end, right: next && { id: next.shard, voters: [next.holder] }, rows: [] };
    const order = { source: group?.best, space, first, pieces: [] };
    const assignment: Assignment = assignments.get(group ?? at) ?? { to: holder, order };
    assignments.set(group ?? at, assignment);
    assignment.order.pieces.push(piece);
  });
  return [...assignments.values()];
}

/** The lost copies that are of no more use. Those of a shard that goes on are removed by its leader, as ever. */
export function planRemovals(groups: readonly Group[], planned: readonly Assignment[]): Assignment[] {
  const goingOn = new Set(planned.flatMap(({ order }) => order.pieces.map(({ shard }) => shard)));
  const used = new Set(planned.map(({ order }) => order.source));
  return groups
    .filter(({ standing, best }) => standing === 'lost' && !goingOn.has(best.shard))
    .flatMap(({ copies }) => copies.filter((copy) => !used.has(copy)))
    .map((copy: Copy) => ({ to: copy.holder, order: { source: copy, space: copy.space, first: 0, pieces: [] } }));
}

/** Each place goes to the shard that serves it, or else to the latest copy that covers it. */
function tile(all: Range, groups: readonly Group[]): Tile[] {
  const serves = ({ standing, best }: Group): number => Number(standing === 'living' && !best.isFrozen);
  const tiles: Tile[] = [];
  for (const group of groups.toSorted((a, b) => serves(b) - serves(a) || b.best.epoch - a.best.epoch)) {
    const { start, end, isFrozen } = group.best;
    const free = without(group.best, tiles);
    // A frozen bucket that a later one reaches into has been absorbed.
    if (isFrozen && (free[0]?.start !== start || free[0].end !== end)) continue;
    tiles.push(...free.map((range) => ({ ...range, group })));
  }
  const gaps = without(all, tiles).map((range) => ({ ...range, group: undefined }));
  return [...tiles, ...gaps].sort((a, b) => (a.start < b.start ? -1 : 1));
}
