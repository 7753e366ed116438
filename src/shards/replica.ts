import { type Codec, decode, encode, optional, string, struct, uint } from '../core/codec.ts';
import { invariant, WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Volume } from './disk/volume.ts';
import type { Leader, MachineFactory, Outcome } from './machine.ts';
import { type Config, config, type Entry, EntryKind, entries, noConfig, type Point, point } from './raft/entries.ts';
import type { Follower } from './raft/follower.ts';
import { Raft, type RaftContext, type RaftOwner } from './raft/raft.ts';
import { contains } from './range.ts';
import type { Descriptor } from './routing/descriptor.ts';
import { noTicket } from './sessions.ts';
import { ShardState, type StoredState, storedState, type Write, write } from './shard-state.ts';
import type { Tuning } from './tuning.ts';

const split = struct<{ at: string; child: number }>({ at: string, child: uint });

export interface StoredReplica {
  readonly term: number;
  readonly votedFor: string;
  readonly applied: Point;
  readonly held: { volume: string; config: Config; state: StoredState } | undefined;
  /** The log after `applied`. */
  readonly tail: Entry[];
}

export const storedReplica: Codec<StoredReplica> = struct<StoredReplica>({
  term: uint,
  votedFor: string,
  applied: point,
  held: optional(struct<NonNullable<StoredReplica['held']>>({ volume: string, config, state: storedState })),
  tail: entries,
});

/** `moved` if a split took the place away first, and `forgotten` if the write is too old to tell from a repeat. */
export type WriteResult = Outcome | 'moved' | 'forgotten';

export interface Proposer {
  applied(result: WriteResult): void;
  failed(error: WeftnetError): void;
}

/** What a replica needs from the node that holds it. */
export interface ReplicaHome extends RaftContext {
  readonly tuning: Tuning;
  readonly newMachine: MachineFactory;
  current(peer: Peer): Peer;
  applied(replica: Replica): void;
  /** Its leader, its members or its range changed. */
  reshaped(replica: Replica): void;
  adoptHalf(parent: Replica, child: number, state: ShardState, base: Point): void;
  sendSnapshot(replica: Replica, follower: Follower): void;
}

/** This node's copy of one shard: a Raft group, and the state that its log is applied to. */
export class Replica implements RaftOwner, Leader {
  readonly raft: Raft;
  /** Nothing while the replica is vacant. */
  state: ShardState | undefined;
  private readonly proposers = new Map<number, Proposer>();

  constructor(
    readonly shard: number,
    private readonly home: ReplicaHome,
  ) {
    this.raft = new Raft(shard, home, this);
  }

  get stored(): StoredReplica {
    const { raft, state } = this;
    return {
      term: raft.term,
      votedFor: raft.votedFor,
      applied: raft.log.pointAt(raft.commit),
      held: state && { volume: state.volume.id, config: raft.committedConfig, state: state.save(false) },
      tail: raft.log.from(raft.commit + 1),
    };
  }

  get descriptor(): Descriptor | undefined {
    const { raft, state, home } = this;
    if (!state) return undefined;
    const leader = raft.leadership ? home.self : (raft.hasLeader && raft.leader?.id) || '';
    const voters = raft.committedConfig.voters.map((voter) => home.current(voter));
    const { start, end, epoch } = state;
    return { shard: this.shard, start, end, epoch, term: raft.term, voters, leader };
  }

  get clockTime(): number {
    return this.raft.leadership?.time ?? 0;
  }

  restore({ term, votedFor, applied, held, tail }: StoredReplica, volumeOf: (id: string) => Volume): void {
    this.state = held && new ShardState(held.state, volumeOf(held.volume), this.home.newMachine);
    this.raft.reset(applied, held?.config ?? noConfig);
    this.raft.term = term;
    this.raft.votedFor = votedFor;
    this.raft.load(applied.index + 1, tail);
  }

  /** The state, if this node may answer for the place at this moment. */
  serving(place: string): ShardState | undefined {
    const { state } = this;
    return state && contains(state, place) && this.raft.leadership?.canServe ? state : undefined;
  }

  propose(proposed: Write, proposer: Proposer): void {
    invariant(this.raft.leadership, 'only a leader takes writes');
    this.proposers.set(this.raft.leadership.propose(EntryKind.write, encode(write, proposed)), proposer);
  }

  submit(place: string, command: Uint8Array): Promise<void> {
    return new Promise((resolve, failed) => {
      const gone = (): void => failed(new WeftnetError('UNAVAILABLE', 'The shard is changing hands.'));
      if (!this.raft.leadership?.takesEntries) return gone();
      const applied = (result: WriteResult): void => (result === 'moved' ? gone() : resolve());
      this.propose({ ...noTicket, time: this.clockTime, place, command }, { applied, failed });
    });
  }

  proposeSplit(at: string, child: number): void {
    invariant(this.raft.leadership?.isSettled, 'only a settled leader splits');
    this.raft.leadership.propose(EntryKind.split, encode(split, { at, child }));
  }

  apply(entry: Entry, index: number): void {
    const { state, home } = this;
    invariant(state, 'a vacant replica has no log to apply');
    home.applied(this);
    if (entry.kind === EntryKind.write) {
      const proposed = decode(write, entry.data);
      const result = contains(state, proposed.place)
        ? (state.apply(proposed, home.tuning.dedupWindowMs) ?? 'forgotten')
        : 'moved';
      if (this.proposers.size === 0) return;
      this.proposers.get(index)?.applied(result);
      this.proposers.delete(index);
    } else if (entry.kind === EntryKind.config) {
      state.epoch++;
      home.reshaped(this);
    } else if (entry.kind === EntryKind.split) {
      const { at, child } = decode(split, entry.data);
      home.adoptHalf(this, child, state.split(at), { index, term: entry.term });
      home.reshaped(this);
    }
  }

  leadershipChanged(): void {
    if (!this.raft.leadership && this.proposers.size > 0) {
      const error = new WeftnetError('OUTCOME_UNKNOWN', 'The leader lost its majority before the write was committed.');
      const proposers = [...this.proposers.values()];
      this.proposers.clear();
      for (const proposer of proposers) proposer.failed(error);
    }
    this.home.reshaped(this);
  }

  sendSnapshot(follower: Follower): void {
    this.home.sendSnapshot(this, follower);
  }
}
