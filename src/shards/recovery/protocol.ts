import { array, bool, bytes, type Codec, nothing, optional, peer, string, struct, uint } from '../../core/codec.ts';
import type { Peer } from '../../core/ids.ts';
import { method } from '../../rpc/messages.ts';
import { type Config, config, type Point, point } from '../raft/entries.ts';
import type { Range } from '../range.ts';
import type { RightLink } from '../shard-state.ts';
import { largeMethod } from './large-calls.ts';

/** One replica, as its node reports it. */
export interface Remnant extends Range {
  readonly shard: number;
  readonly space: string;
  readonly epoch: number;
  readonly first: number;
  readonly right: number | undefined;
  readonly isFrozen: boolean;
  readonly isServing: boolean;
  /** The last one in its log. */
  readonly config: Config;
  readonly commit: number;
  readonly last: Point;
}

/** What a node remembers of a shard that it does not hold. It still votes by this. */
export interface Trace {
  readonly shard: number;
  readonly last: Point;
  readonly isRetired: boolean;
}

/** A shard that is to begin anew, with the node that makes it as its only voter. */
export interface Piece extends Range {
  readonly shard: number;
  readonly right: RightLink | undefined;
  readonly rows: Row[];
}

export interface Row {
  readonly key: string;
  readonly value: Uint8Array;
  readonly overwrites: boolean;
}

/** A replica, and the end that its log must still have for a plan to hold. */
export interface Source {
  readonly shard: number;
  readonly last: Point;
}

/** Turns a replica, or nothing, into pieces. What they do not cover of it is deleted. */
export interface Order {
  readonly source: Source | undefined;
  readonly space: string;
  readonly first: number;
  readonly pieces: Piece[];
}

const range = { start: string, end: string };
const source = struct<Source>({ shard: uint, last: point });

export const remnant: Codec<Remnant> = struct<Remnant>({
  ...range,
  shard: uint,
  space: string,
  epoch: uint,
  first: uint,
  right: optional(uint),
  isFrozen: bool,
  isServing: bool,
  config,
  commit: uint,
  last: point,
});

const piece = struct<Piece>({
  ...range,
  shard: uint,
  right: optional(struct<{ id: number; voters: Peer[] }>({ id: uint, voters: array(peer) })),
  rows: array(struct<Row>({ key: string, value: bytes, overwrites: bool })),
});

export const tracesMethod = method(
  170,
  'recovery.traces',
  array(uint),
  array(struct<Trace>({ shard: uint, last: point, isRetired: bool })),
);
export const applyTailMethod = method(171, 'recovery.applyTail', source, nothing);
export const reformMethod = largeMethod(
  172,
  'recovery.reform',
  struct<Order>({ source: optional(source), space: string, first: uint, pieces: array(piece) }),
  nothing,
);
