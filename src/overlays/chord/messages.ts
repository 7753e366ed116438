import { array, bool, nothing, optional, peer, string, struct, uint, union } from '../../core/codec.ts';
import type { Peer } from '../../core/ids.ts';
import { method, notice } from '../../rpc/messages.ts';

export interface Lookup {
  member: Peer;
  /** The links that the lookup crossed, up to and including the one to `member`. */
  hops: number;
  /** If the query was traced: every node that it reached, from the first to `member`. */
  path?: Peer[];
}

export interface Neighbours {
  self: Peer;
  /** Undefined if unknown, or if the node is alone. */
  predecessor: Peer | undefined;
  /** Nearest first, and never the node itself. */
  successors: Peer[];
}

/** A node's pointers. The version changes whenever they do. */
export interface View {
  version: number;
  predecessor: Peer | undefined;
  successors: Peer[];
}

export interface Query {
  position: number;
  hops: number;
  /** The sender takes the receiver for the successor, so the query may only step back from there. */
  arrived: boolean;
  /** The id of a node to treat as absent: one that is looking for its own place. */
  without: string | undefined;
  budgetMs: number;
  /** Given to trace the query: the nodes that have passed it on. */
  path?: Peer[];
}

/** `lost` ends the lookup. `declined` says that the receiver knows no ring, so the sender should try another. */
export type Outcome = ({ kind: 'found' } & Lookup) | { kind: 'lost' } | { kind: 'declined' };

const pointers = { predecessor: optional(peer), successors: array(peer) };
const path = optional(array(peer));
const view = struct<View>({ version: uint, ...pointers });

export const findSuccessor = method(
  20,
  'chord.findSuccessor',
  struct<Query>({ position: uint, hops: uint, arrived: bool, without: optional(string), budgetMs: uint, path }),
  union<Outcome>({ found: { member: peer, hops: uint, path }, lost: {}, declined: {} }),
);
export const neighbours = method(21, 'chord.neighbours', nothing, struct<Neighbours>({ self: peer, ...pointers }));
/** "I may be your predecessor, and have this version of your view." The answer leaves out a view that is no news. */
export const notify = method(22, 'chord.notify', optional(uint), optional(view), 'control');
/** To the predecessor, which would otherwise hear of a change only when it next stabilizes. */
export const changed = notice(23, 'chord.changed', view, 'control');
export const ping = method(24, 'chord.ping', nothing, nothing, 'control');
export const leaving = method(25, 'chord.leaving', nothing, nothing, 'control');
