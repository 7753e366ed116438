import { bool, struct, uint } from '../../core/codec.ts';
import { notice } from '../../rpc/messages.ts';
import { type Entry, entries, type Point, point } from './entries.ts';

interface InTerm {
  readonly shard: number;
  readonly term: number;
}

export interface Append extends InTerm {
  /** Echoed, so that the leader rewinds once for a gap and not once for every message behind it. */
  readonly round: number;
  readonly prevIndex: number;
  readonly prevTerm: number;
  readonly commit: number;
  /** No member needs the entries up to here any more. */
  readonly floor: number;
  readonly entries: Entry[];
}

export interface AppendReply extends InTerm {
  readonly round: number;
  readonly accepted: boolean;
  /** The last entry that is on disk and matches; after a refusal, the last one that might match. */
  readonly index: number;
  /** The pledge under which the follower accepted this leader. */
  readonly epoch: number;
}

export interface VoteRequest extends InTerm {
  readonly last: Point;
  /** A pre-vote changes nothing, so a node that cannot win disturbs nobody. */
  readonly pre: boolean;
  /** No leader of an earlier term can hold a lease, so pledges do not stand in the way. */
  readonly vacated: boolean;
}

export interface VoteReply extends InTerm {
  readonly pre: boolean;
  readonly granted: boolean;
}

/** "Am I still a member, and do you still lead?" */
export interface Probe extends InTerm {
  readonly last: Point;
}

/** As of this committed point, the receiver is no member. */
export interface Removed {
  readonly shard: number;
  readonly asOf: Point;
}

const inTerm = { shard: uint, term: uint };

export const append = notice(
  70,
  'raft.append',
  struct<Append>({ ...inTerm, round: uint, prevIndex: uint, prevTerm: uint, commit: uint, floor: uint, entries }),
);
export const appendReply = notice(
  71,
  'raft.appendReply',
  struct<AppendReply>({ ...inTerm, round: uint, accepted: bool, index: uint, epoch: uint }),
);
export const voteRequest = notice(
  72,
  'raft.voteRequest',
  struct<VoteRequest>({ ...inTerm, last: point, pre: bool, vacated: bool }),
);
export const voteReply = notice(73, 'raft.voteReply', struct<VoteReply>({ ...inTerm, pre: bool, granted: bool }));
/** The sender has given up its lease for this term, and the receiver should stand at once. */
export const takeOver = notice(74, 'raft.takeOver', struct<InTerm>(inTerm));
export const probe = notice(75, 'raft.probe', struct<Probe>({ ...inTerm, last: point }));
/** The sender does not lead in this term, and never will again. */
export const resigned = notice(76, 'raft.resigned', struct<InTerm>(inTerm));
/** The bucket's left neighbour has absorbed it, so it has no members any more. */
export const retired = notice(79, 'raft.retired', uint);
export const removed = notice(77, 'raft.removed', struct<Removed>({ shard: uint, asOf: point }));
