import { array, bool, float64, nothing, optional, peer, string, struct, uint, union } from '../../core/codec.ts';
import type { Peer } from '../../core/ids.ts';
import { method, notice } from '../../rpc/messages.ts';

/** "I am alive, and this far from you. Whom do you know?" */
export interface Greeting {
  roundTripMs: number;
  /** Asks to be pinned, and to be given the pointers for which the sender is now the root. */
  isJoining: boolean;
  /** With the sender's filled entries, the answer lists only nodes for its holes. Without, it is the whole map. */
  filled: number[] | undefined;
}

/** Pointers to one holder, for any number of objects. */
export interface Pointers {
  holder: Peer;
  keys: string[];
  /** Rises with each message that the holder starts, so that a late unpublishing cannot undo a newer publishing. */
  sequence: number;
  /** How much longer they hold. With 0, they are being unpublished. */
  leaseMs: number;
  /** The round trips of the hops from the holder to the receiver, added up. */
  distanceMs: number;
}

export interface Publication {
  pointers: Pointers;
  level: number;
  hops: number;
  /** They have reached their root, and are on their way to its heir. */
  isSpare: boolean;
}

export interface Query {
  key: string;
  level: number;
  /** The holders that nodes earlier on the way have asked in vain. */
  tried: string[];
  /** Given to trace the query: the nodes that have passed it on. */
  path?: Peer[];
}

/** `unsure` is worth asking again. A traced `path` ends at the node that had the pointer, or else at the root. */
export type Location =
  { kind: 'found'; holder: Peer; path?: Peer[] } | { kind: 'none'; path?: Peer[] } | { kind: 'unsure' };

/** What lies on the whole way to a key's root. */
export interface Trail {
  root: Peer;
  /** As the pointers name them, those met first coming first. They have not been asked. */
  holders: Peer[];
}

const path = optional(array(peer));
const pointers = struct<Pointers>({
  holder: peer,
  keys: array(string),
  sequence: uint,
  leaseMs: uint,
  distanceMs: float64,
});

export const greet = method(
  30,
  'tapestry.greet',
  struct<Greeting>({ roundTripMs: float64, isJoining: bool, filled: optional(array(uint)) }),
  array(peer),
  'control',
);
export const joined = notice(31, 'tapestry.joined', nothing, 'control');
export const leaving = method(32, 'tapestry.leaving', nothing, nothing, 'control');
/** Answers whether all the pointers reached their roots. */
export const publish = method(
  33,
  'tapestry.publish',
  struct<Publication>({ pointers, level: uint, hops: uint, isSpare: bool }),
  bool,
);
/** Pointers for a node beside the way, which go no further. */
export const aside = notice(34, 'tapestry.aside', pointers);
export const locate = method(
  35,
  'tapestry.locate',
  struct<Query>({ key: string, level: uint, tried: array(string), path }),
  union<Location>({ found: { holder: peer, path }, none: { path }, unsure: {} }),
);
/** The last hop of a locate: "Do you still publish this key?" */
export const holds = method(36, 'tapestry.holds', string, bool);
export const trail = method(
  37,
  'tapestry.trail',
  struct<Pick<Query, 'key' | 'level'>>({ key: string, level: uint }),
  optional(struct<Trail>({ root: peer, holders: array(peer) })),
);
