import { distance, type Peer, positionOf, ringSize } from '../../core/ids.ts';
import { digitAt, sharedSuffix } from './digits.ts';

/** The nearest node and two backups. */
const entrySize = 3;

export interface Neighbour {
  peer: Peer;
  roundTripMs: number;
  /** A node that is joining stays listed however far away it is, so that others who join meanwhile hear of it. */
  isPinned: boolean;
}

/** Where a message goes next, and the level at which routing goes on from there. */
export interface Hop {
  /** Nearest first. */
  readonly entry: readonly Neighbour[];
  readonly level: number;
}

const hole: readonly Neighbour[] = [];

/**
 * The source's neighbour map. The entry at a level and a digit lists nodes that share `level` digits with this one
 * and go on with that digit. This node's own digit is a self loop, and is not stored. It sends nothing.
 */
export class NeighbourMap {
  private readonly levels: Neighbour[][][] = [];
  private readonly byId = new Map<string, Neighbour>();

  constructor(
    readonly self: Peer,
    private readonly base: number,
    /** Told when a node enters or leaves the map, and whether that left a hole. */
    private readonly onChange: (madeHole: boolean) => void = () => {},
  ) {}

  get(id: string): Neighbour | undefined {
    return this.byId.get(id);
  }

  all(): Neighbour[] {
    return [...this.byId.values()];
  }

  /** Those that share `level` digits or more with this node, nearest first. */
  nearestFrom(level: number): Neighbour[] {
    return this.levels.slice(level).flat(2).sort(this.byNearness);
  }

  /** The first of each entry, to which messages go. */
  primaries(): Neighbour[] {
    return this.levels.flat().flatMap((entry) => entry.slice(0, 1));
  }

  entry(level: number, digit: number): readonly Neighbour[] {
    return this.levels[level]?.[digit] ?? hole;
  }

  /** The entry that a node belongs in, whether or not it is there. */
  entryFor(id: string): readonly Neighbour[] {
    const level = sharedSuffix(this.self.id, id);
    return this.entry(level, digitAt(id, level));
  }

  hasRoomFor(id: string): boolean {
    return this.entryFor(id).length < entrySize;
  }

  /** Whether a node is worth timing: it cannot beat a primary that is as near as any neighbour, and nearer on the ring. */
  mayPrefer(peer: Peer): boolean {
    const [primary] = this.entryFor(peer.id);
    if (!primary || ringGap(this.self, peer) < ringGap(this.self, primary.peer)) return true;
    return this.all().some((other) => bandOf(other) < bandOf(primary));
  }

  /** For each level, a bit for each digit whose entry is not a hole. */
  filled(): number[] {
    return this.levels.map((row) => row.reduce((bits, entry, digit) => (entry.length ? bits | (1 << digit) : bits), 0));
  }

  /** The neighbours that would fill holes in another node's map, given its `filled`. */
  fillersFor(id: string, filled: readonly number[]): Neighbour[] {
    return this.all().filter(({ peer }) => {
      const level = sharedSuffix(id, peer.id);
      return peer.id !== id && ((filled[level] ?? 0) & (1 << digitAt(peer.id, level))) === 0;
    });
  }

  /** Lists a node, or updates it, if it is among the nearest for its entry. */
  offer(offered: Neighbour): void {
    const { id } = offered.peer;
    if (id === this.self.id) return;
    const others = this.entryFor(id).filter(({ peer }) => peer.id !== id);
    const ranked = [...others, offered].sort(this.byNearness);
    this.replaceEntry(
      id,
      ranked.filter(({ isPinned }, rank) => rank < entrySize || isPinned),
    );
  }

  evict(id: string): void {
    if (!this.byId.has(id)) return;
    this.replaceEntry(
      id,
      this.entryFor(id).filter(({ peer }) => peer.id !== id),
    );
  }

  /**
   * Surrogate routing: corrects one digit at each level, and takes the next higher digit in place of a hole. Nothing
   * if no other node is a better match, which makes this one the key's root.
   */
  nextHop(key: string, fromLevel: number): Hop | undefined {
    for (let level = fromLevel; level < this.levels.length; level++) {
      const hop = this.firstFilled(level, digitAt(key, level) % this.base);
      if (hop) return hop;
    }
    return undefined;
  }

  /** The way to the node that becomes the root of this one's keys if this one goes. */
  hopToHeir(key: string): Hop | undefined {
    const level = this.levels.findLastIndex((row) => row.some((entry) => entry.length > 0));
    if (level < 0) return undefined;
    return (
      this.firstFilled(level, digitAt(key, level) % this.base) ??
      this.firstFilled(level, (digitAt(this.self.id, level) + 1) % this.base)
    );
  }

  /**
   * Of nodes that are about as near, as all are in one data centre, the nearest on the ring comes first. That choice
   * is mutual, often has a link already, and differs from node to node, so that no node is everybody's neighbour.
   */
  private readonly byNearness = (a: Neighbour, b: Neighbour): number =>
    bandOf(a) - bandOf(b) || ringGap(this.self, a.peer) - ringGap(this.self, b.peer);

  /** Nothing if this node's own digit comes first. */
  private firstFilled(level: number, wanted: number): Hop | undefined {
    const own = digitAt(this.self.id, level) % this.base;
    for (let digit = wanted; digit !== own; digit = (digit + 1) % this.base) {
      const entry = this.entry(level, digit);
      if (entry.length > 0) return { entry, level: level + 1 };
    }
    return undefined;
  }

  private replaceEntry(id: string, entry: Neighbour[]): void {
    const level = sharedSuffix(this.self.id, id);
    const before = this.entryFor(id);
    const isSame = entry.length === before.length && entry.every(({ peer }) => this.byId.has(peer.id));
    while (this.levels.length <= level) this.levels.push([]);
    (this.levels[level] as Neighbour[][])[digitAt(id, level)] = entry;
    for (const { peer } of before) this.byId.delete(peer.id);
    for (const neighbour of entry) this.byId.set(neighbour.peer.id, neighbour);
    if (!isSame) this.onChange(entry.length === 0);
  }
}

/** The first band of round trips is 1 ms wide, and each next one a tenth wider. */
function bandOf({ roundTripMs }: Neighbour): number {
  return Math.floor(Math.log1p(roundTripMs / 10) / Math.log(1.1));
}

export function ringGap(a: Peer, b: Peer): number {
  const clockwise = distance(positionOf(a.id), positionOf(b.id));
  return Math.min(clockwise, ringSize - clockwise);
}
