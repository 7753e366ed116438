import { type Peer, positionOf, ringSize } from '../../core/ids.ts';

/** What a node has made its business. Keys lie on a circle of length 1. */
export interface Specialty {
  /** The middle of the keys that it serves copies of, as a fraction of the key space. */
  readonly peak: number;
  /** How much of the key space it covers, half on each side of the peak. 1 is a node that has not specialized. */
  readonly range: number;
  /** The work that it is offered, where 1 is all that it can do. */
  readonly load: number;
}

/** What a node announces. */
export interface Profile extends Peer, Specialty {
  readonly zone: string | undefined;
  /** Rises with each announcement, so that hearsay never replaces later news. */
  readonly stamp: number;
}

export interface Referral {
  readonly profile: Profile;
  /** How long the node took to answer whoever passes this on; 0 if it was never asked. */
  readonly estimateMs: number;
}

/** Loads at which a node's behaviour changes. The range holds still between `light` and `busy`. */
export const loads = { idle: 0.2, light: 0.4, busy: 0.7, extreme: 1 } as const;

/** Where an id, a hash or a hashed place lies. */
export function pointOf(digits: string): number {
  return positionOf(digits) / ringSize;
}

/** Every node starts so, which is why a quiet mesh has nothing to announce. */
export function unspecialized({ id, address }: Peer): Profile {
  return { id, address, zone: undefined, peak: pointOf(id), range: 1, load: 0, stamp: 0 };
}

/** The short way round: negative to the left, positive to the right. */
export function offset(from: number, to: number): number {
  return to - from - Math.round(to - from);
}

export function apart(one: number, other: number): number {
  return Math.abs(offset(one, other));
}

export function covers({ peak, range }: Specialty, point: number): boolean {
  return apart(peak, point) <= range / 2;
}

/** Lower for a node that has more claim to the key: any whose range covers it, and then by the nearness of its peak. */
export function remoteness(node: Specialty, point: number): number {
  return apart(node.peak, point) + Number(!covers(node, point));
}

/** Specialists whose peaks each lie in the other's range. */
export function areSisters(one: Specialty, other: Specialty): boolean {
  return one.range < 1 && other.range < 1 && covers(one, other.peak) && covers(other, one.peak);
}
