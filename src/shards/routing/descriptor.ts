import { array, type Codec, peer, string, struct, uint } from '../../core/codec.ts';
import type { Peer } from '../../core/ids.ts';
import type { Range } from '../range.ts';

/** Where a shard is. It may be out of date, which costs a redirect and never an answer. */
export interface Descriptor extends Range {
  readonly shard: number;
  readonly space: string;
  /** Of two descriptors whose ranges overlap in one space, the one with the higher epoch is the later. */
  readonly epoch: number;
  readonly term: number;
  readonly voters: Peer[];
  /** A voter's id; empty if no leader is known. */
  readonly leader: string;
}

export const descriptor: Codec<Descriptor> = struct<Descriptor>({
  shard: uint,
  space: string,
  start: string,
  end: string,
  epoch: uint,
  term: uint,
  voters: array(peer),
  leader: string,
});

export const descriptors: Codec<Descriptor[]> = array(descriptor);

export function isOlder(one: Descriptor, other: Descriptor): boolean {
  if (one.epoch !== other.epoch) return one.epoch < other.epoch;
  return one.term === other.term ? !one.leader && other.leader !== '' : one.term < other.term;
}
