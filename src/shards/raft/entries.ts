import { array, bytes, type Codec, decode, encode, peer, string, struct, uint } from '../../core/codec.ts';
import type { Peer } from '../../core/ids.ts';

/** Who holds a shard. It takes effect as soon as it is in a log, and changes by one member at a time. */
export interface Config {
  readonly voters: Peer[];
  /** They get the log but have no say, until they have caught up. */
  readonly learners: Peer[];
  /** The voter that the newest member is to replace, if any, so that a later leader can finish the move. */
  readonly outgoing: string;
}

export const config: Codec<Config> = struct<Config>({ voters: array(peer), learners: array(peer), outgoing: string });
export const noConfig: Config = { voters: [], learners: [], outgoing: '' };

export function isVoter({ voters }: Config, id: string): boolean {
  return voters.some((voter) => voter.id === id);
}

export function membersOf({ voters, learners }: Config): Peer[] {
  return [...voters, ...learners];
}

export function isMember(of: Config, id: string): boolean {
  return membersOf(of).some((member) => member.id === id);
}

export function majorityOf({ voters }: Config): number {
  return (voters.length >> 1) + 1;
}

/** `opening` starts a leader's term. Raft reads `config`, and hands the rest to the shard. */
export const EntryKind = { opening: 0, config: 1, write: 2, split: 3, freeze: 4, absorb: 5, lending: 6 } as const;

export interface Entry {
  readonly term: number;
  readonly kind: number;
  readonly data: Uint8Array;
}

export const entries: Codec<Entry[]> = array(struct<Entry>({ term: uint, kind: uint, data: bytes }));

export const encodeConfig = (value: Config): Uint8Array => encode(config, value);
export const configIn = (entry: Entry): Config => decode(config, entry.data);

/** A position in a log. */
export interface Point {
  readonly index: number;
  readonly term: number;
}

export const point: Codec<Point> = struct<Point>({ index: uint, term: uint });

/** Raft's "at least as up to date". */
export function reaches(one: Point, other: Point): boolean {
  return one.term === other.term ? one.index >= other.index : one.term > other.term;
}
