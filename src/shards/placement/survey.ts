import { unanswered } from '../../core/errors.ts';
import { distance, onArc, type Peer, positionOf, ringSize } from '../../core/ids.ts';
import type { Chord, Neighbours } from '../../overlays/chord/chord.ts';
import { neighboursOf } from '../../overlays/chord/remote.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { type Range, shareOf } from '../range.ts';

/** Nodes that follow one another on the ring. */
interface Stretch {
  /** The position just before the first node's arc. */
  readonly after: number;
  readonly nodes: Peer[];
  readonly isWholeRing: boolean;
}

/** A shard's copies go to the least loaded of this many nodes after its position. */
export const candidateCount = 16;

/** What the ring looks like around some positions, at one moment. Each part of it is fetched once. */
export class Survey {
  private readonly stretches: Stretch[] = [];

  constructor(
    private readonly chord: Chord,
    private readonly rpc: Rpc,
  ) {
    const own = chord.neighbours();
    if (own.predecessor || own.successors.length === 0) this.stretches.push(stretchOf(own));
  }

  /** The nodes from the position's successor on, as many as are candidates; nothing if the ring cannot say. */
  async successors(position: number): Promise<Peer[] | undefined> {
    for (const stretch of this.stretches) {
      const nodes = following(stretch, position);
      if (nodes) return nodes;
    }
    try {
      const { member } = await this.chord.findSuccessor(position);
      const stretch = stretchOf(await neighboursOf(this.rpc, member), position - 1);
      this.stretches.push(stretch);
      return following(stretch, position) ?? stretch.nodes.slice(0, candidateCount);
    } catch (error) {
      return unanswered(error);
    }
  }

  /** The nodes whose arcs overlap the range, and one more, which takes over if the last of them dies. */
  async directoryOf(range: Range): Promise<Peer[] | undefined> {
    const start = positionOf(range.start);
    const last = shareOf(range) * ringSize - 1;
    const found = new Map<string, Peer>();
    let isCovered = false;
    for (let from = start; ; ) {
      const nodes = await this.successors(from);
      if (!nodes) return undefined;
      for (const node of nodes) {
        if (found.has(node.id)) return [...found.values()];
        found.set(node.id, node);
        if (isCovered) return [...found.values()];
        isCovered = distance(start, positionOf(node.id)) >= last;
        from = (positionOf(node.id) + 1) % ringSize;
      }
    }
  }
}

/** The number of nodes in the mesh, judged by how densely a position's successors lie. */
export function estimateSize(position: number, successors: readonly Peer[]): number {
  if (successors.length < candidateCount) return successors.length;
  const span = distance(position, positionOf((successors.at(-1) as Peer).id));
  return ((successors.length - 1) * ringSize) / Math.max(1, span);
}

function stretchOf({ self, predecessor, successors }: Neighbours, after = 0): Stretch {
  const isWholeRing = successors.length === 0 || successors.at(-1)?.id === predecessor?.id;
  return { after: predecessor ? positionOf(predecessor.id) : after, nodes: [self, ...successors], isWholeRing };
}

function following({ after, nodes, isWholeRing }: Stretch, position: number): Peer[] | undefined {
  if (isWholeRing) {
    const away = (node: Peer): number => distance(position, positionOf(node.id));
    return nodes.toSorted((a, b) => away(a) - away(b)).slice(0, candidateCount);
  }
  const first = nodes.findIndex((node) => onArc(position, after, positionOf(node.id)));
  return first >= 0 && first + candidateCount <= nodes.length ? nodes.slice(first, first + candidateCount) : undefined;
}
