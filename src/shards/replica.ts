import { bool, decode, encode, string, struct, uint } from '../core/codec.ts';
import { invariant, WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Volume } from './disk/volume.ts';
import { Lender } from './lending/lender.ts';
import type { LoanOffice } from './lending/loans.ts';
import { LendingTerm } from './lending/term.ts';
import type { Leader, MachineFactory, Outcome } from './machine.ts';
import { type Entry, EntryKind, noConfig, type Point } from './raft/entries.ts';
import type { Follower } from './raft/follower.ts';
import { Raft, type RaftContext, type RaftOwner } from './raft/raft.ts';
import { allOf, type Range } from './range.ts';
import type { Descriptor } from './routing/descriptor.ts';
import { noTicket } from './sessions.ts';
import { type Estate, estate, foundingState, ShardState, type StoredState, type Write, write } from './shard-state.ts';
import type { StoredReplica } from './stored-replica.ts';
import type { Tuning } from './tuning.ts';

/** `heir` is the voter that stands first for the child. */
export interface Split {
  readonly at: string;
  readonly child: number;
  readonly heir: string;
}

const split = struct<Split>({ at: string, child: uint, heir: string });

/** `moved` if the shard gave the place up first, and `forgotten` if the write is too old to tell from a repeat. */
export type WriteResult = Outcome | 'moved' | 'forgotten';

export interface Proposer {
  applied(result: WriteResult): void;
  failed(error: WeftnetError): void;
}

/** What a replica needs from the node that holds it. */
export interface ReplicaHome extends RaftContext {
  readonly tuning: Tuning;
  readonly newMachine: MachineFactory;
  readonly loanOffice: LoanOffice;
  readonly held: ReadonlySet<Replica>;
  current(peer: Peer): Peer;
  applied(replica: Replica): void;
  /** Its leader, its members or its range changed. */
  reshaped(replica: Replica): void;
  newState(stored: StoredState): ShardState;
  /** Starts a shard that `parent` has made, with its members. */
  adopt(parent: Replica, child: number, state: ShardState, base: Point, isHeir: boolean): void;
  /** Clears this range of the volume of what retired buckets left there, and says whether that is done. */
  makeRoom(volume: Volume, range: Range): boolean;
  sendSnapshot(replica: Replica, follower: Follower): void;
}

/** This node's copy of one shard: a Raft group, and the state that its log is applied to. */
export class Replica implements RaftOwner, Leader {
  readonly raft: Raft;
  /** Nothing while the replica is vacant. */
  state: ShardState | undefined;
  /** Whether it was a bucket, and has been absorbed. */
  isRetired = false;
  /** Only while it leads, and copies are wanted or may be out. */
  lender: Lender | undefined;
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
      isRetired: this.isRetired,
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
    const { space, start, end, epoch } = state;
    return { shard: this.shard, space, start, end, epoch, term: raft.term, voters, leader };
  }

  get clockTime(): number {
    return this.raft.leadership?.time ?? 0;
  }

  restore({ term, votedFor, isRetired, applied, held, tail }: StoredReplica, volumeOf: (id: string) => Volume): void {
    this.state = held && new ShardState(held.state, volumeOf(held.volume), this.home.newMachine);
    this.raft.reset(applied, held?.config ?? noConfig);
    this.isRetired = isRetired;
    this.raft.term = term;
    this.raft.votedFor = votedFor;
    this.raft.load(applied.index + 1, tail);
  }

  /** The state, if this node may answer for the place at this moment. */
  serving(place: string): ShardState | undefined {
    const { state } = this;
    return state?.holds(place) && this.raft.leadership?.canServe ? state : undefined;
  }

  propose(proposed: Write, proposer: Proposer): void {
    if (!this.lender || !this.state) return this.append(proposed, proposer);
    this.lender.admit({
      keys: this.state.machine.keysOf(proposed.place, proposed.command),
      propose: (time) => this.append({ ...proposed, time }, proposer),
      turnAway: () => proposer.applied('moved'),
    });
  }

  lend(key: string, holder: Peer, expiresAt: number): number {
    this.lender ??= this.newLender();
    return this.lender?.lend(key, holder, expiresAt) ?? 0;
  }

  isWrittenOften(key: string): boolean {
    return this.lender?.isWrittenOften(key) ?? false;
  }

  /** Whether no copy is out. Asked again and again before a planned change, which then makes nobody wait for them. */
  recallCopies(): boolean {
    this.lender?.recallAll();
    return !this.state?.isLending;
  }

  tickLender(): void {
    this.lender?.tick();
    if (this.lender?.isIdle) this.lender = undefined;
  }

  submit(place: string, command: Uint8Array): Promise<void> {
    return new Promise((resolve, failed) => {
      const gone = (): void => failed(new WeftnetError('UNAVAILABLE', 'The shard is changing hands.'));
      // Before its term is open, a leader cannot know whether copies are out.
      if (!this.raft.leadership?.takesEntries || !this.raft.leadership.isOpen) return gone();
      const applied = (result: WriteResult): void => (result === 'moved' ? gone() : resolve());
      this.propose({ ...noTicket, time: this.clockTime, place, command }, { applied, failed });
    });
  }

  proposeSplit(proposed: Split): void {
    this.change(EntryKind.split, encode(split, proposed));
  }

  proposeFreeze(): void {
    this.change(EntryKind.freeze, new Uint8Array(0));
  }

  proposeAbsorb(proposed: Estate): void {
    this.change(EntryKind.absorb, encode(estate, proposed));
  }

  mayApply({ kind, data }: Entry): boolean {
    return (
      kind !== EntryKind.absorb || !this.state || this.home.makeRoom(this.state.volume, decode(estate, data).state)
    );
  }

  apply(entry: Entry, index: number): void {
    const { state, home } = this;
    invariant(state, 'a vacant replica has no log to apply');
    home.applied(this);
    if (entry.kind === EntryKind.write) {
      const proposed = decode(write, entry.data);
      const result = state.holds(proposed.place)
        ? (state.apply(proposed, home.tuning.dedupWindowMs) ?? 'forgotten')
        : 'moved';
      if (state.begun) {
        const { space, first } = state.begun;
        state.begun = undefined;
        const isHeir = this.raft.leadership !== undefined;
        home.adopt(
          this,
          first,
          home.newState(foundingState(allOf(space), space, first)),
          { index, term: entry.term },
          isHeir,
        );
      }
      if (this.proposers.size === 0) return;
      this.proposers.get(index)?.applied(result);
      this.proposers.delete(index);
    } else if (entry.kind === EntryKind.lending) state.isLending = decode(bool, entry.data);
    else if (entry.kind === EntryKind.opening) state.parent = undefined;
    else {
      this.reshape(state, entry, index);
      home.reshaped(this);
    }
  }

  leadershipChanged(): void {
    const { lender } = this;
    this.lender = this.state?.isLending ? this.newLender() : undefined;
    lender?.end();
    if (!this.raft.leadership && this.proposers.size > 0) {
      const error = new WeftnetError('OUTCOME_UNKNOWN', 'The leader lost its majority before the write was committed.');
      const proposers = [...this.proposers.values()];
      this.proposers.clear();
      for (const proposer of proposers) proposer.failed(error);
    }
    this.home.reshaped(this);
  }

  /**
   * Until a child has committed an entry, a member that lags may have the child's records only as part of this shard.
   * A snapshot or a removal would take them away, and could leave them on one disk.
   */
  get hasUnopenedChild(): boolean {
    for (const { state } of this.home.held) if (state?.parent === this.shard) return true;
    return false;
  }

  sendSnapshot(follower: Follower): void {
    this.home.sendSnapshot(this, follower);
  }

  private append(proposed: Write, proposer: Proposer): void {
    invariant(this.raft.leadership, 'only a leader takes writes');
    this.proposers.set(this.raft.leadership.propose(EntryKind.write, encode(write, proposed)), proposer);
  }

  private newLender(): Lender | undefined {
    const { raft, state, home } = this;
    if (!raft.leadership || !state) return undefined;
    const term = new LendingTerm(raft, raft.leadership, state);
    return new Lender(home.runtime.clock, home.loanOffice, term, home.tuning.lendAfterMs);
  }

  private change(kind: number, data: Uint8Array): void {
    invariant(this.raft.leadership?.isSettled && !this.state?.isFrozen, 'only a settled leader changes its range');
    invariant(!this.state?.isLending, 'a range changes only while no copy is out');
    this.raft.leadership.propose(kind, data);
  }

  private reshape(state: ShardState, { kind, data, term }: Entry, index: number): void {
    if (kind === EntryKind.split) {
      const { at, child, heir } = decode(split, data);
      const right = state.split(at, this.shard, { id: child, voters: this.raft.committedConfig.voters });
      this.home.adopt(this, child, right, { index, term }, heir === this.home.self);
    } else if (kind === EntryKind.absorb) {
      const left = decode(estate, data);
      invariant(state.right?.id === left.id && !state.isFrozen, 'a live bucket absorbs its right neighbour');
      state.absorb(left);
    } else if (kind === EntryKind.freeze) state.isFrozen = true;
    // A frozen bucket's descriptor must never outrank that of the neighbour which absorbs it.
    else if (!state.isFrozen) state.epoch++;
  }
}
