import { invariant } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Peers } from '../../peers/peers.ts';
import type { Pledge } from '../../peers/support.ts';
import type { Identity } from '../../rpc/hello.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { Dispatcher } from './dispatcher.ts';
import { Election } from './election.ts';
import { type Config, configIn, type Entry, EntryKind, isMember, noConfig, type Point, reaches } from './entries.ts';
import type { Follower } from './follower.ts';
import { Leadership } from './leadership.ts';
import { Log } from './log.ts';
import { type Append, type AppendReply, appendReply, type Probe, probe, removed, resigned } from './messages.ts';

export type RaftRecord =
  | { kind: 'vote'; shard: number; term: number; votedFor: string }
  | { kind: 'entries'; shard: number; index: number; entries: Entry[] };

/** What all the groups of one node share. */
export interface RaftContext {
  readonly self: string;
  readonly runtime: Runtime;
  readonly rpc: Pick<Rpc, 'notify'>;
  readonly peers: Peers;
  readonly dispatcher: Dispatcher;
  /** A restarted node has forgotten its pledges, so it waits them out before it votes. */
  readonly mayVoteAt: number;
  /** False once the node is closing. */
  readonly mayStand: boolean;
  record(record: RaftRecord): void;
  /** Runs once everything recorded so far is on disk. */
  afterSync(run: () => void): void;
}

/** The shard that a group serves. */
export interface RaftOwner {
  /** Asked of a committed entry. After a no, the owner calls `resume` when it is ready. */
  mayApply(entry: Entry): boolean;
  apply(entry: Entry, index: number): void;
  /** This node has started to serve, or has stopped leading. */
  leadershipChanged(): void;
  sendSnapshot(follower: Follower): void;
}

/**
 * One node's part in one shard's Raft group: its term, its log, and the follower's side of replication.
 *
 * A group with no config is vacant: the node holds no data for the shard, because it never did or was removed. It
 * still keeps its term and vote, and votes as a log that ends at `log.base`.
 */
export class Raft {
  term = 0;
  votedFor = '';
  log = new Log({ index: 0, term: 0 });
  /** Entries are applied as they commit, so this is also the last applied index. */
  commit = 0;
  committedConfig: Config = noConfig;
  /** The last one in the log. */
  config: Config = noConfig;
  leader: Peer | undefined;
  leadership: Leadership | undefined;
  /** The log up to here is needed by no member. */
  floor = 0;
  readonly election: Election;
  private pledge: Pledge | undefined;
  /** Above `commit` only while the owner is not ready for the next entry. */
  private committable = 0;

  constructor(
    readonly shard: number,
    readonly context: RaftContext,
    readonly owner: RaftOwner,
  ) {
    this.election = new Election(this);
  }

  get isVacant(): boolean {
    return this.committedConfig === noConfig;
  }

  /** Whether this node leads, or has promised a leader not to vote for anyone else. */
  get hasLeader(): boolean {
    return (
      this.leadership !== undefined || (this.pledge !== undefined && this.context.peers.support.holds(this.pledge))
    );
  }

  /** Starts afresh from a committed point: a founding, a split, a snapshot, a checkpoint or a removal. */
  reset(base: Point, config: Config): void {
    this.stepDown();
    this.election.leaderLost();
    this.log = new Log(base);
    this.commit = base.index;
    this.committable = base.index;
    this.committedConfig = config;
    this.config = config;
    if (base.term > this.term) {
      this.term = base.term;
      this.votedFor = '';
    }
  }

  tick(now: number): void {
    if (this.leadership) this.leadership.tick();
    else if (!this.hasLeader) {
      if (this.leader) this.loseLeader();
      this.election.tick(now);
    }
  }

  enterTerm(term: number, votedFor = ''): void {
    if (term > this.term) this.loseLeader();
    this.term = term;
    this.votedFor = votedFor;
    this.context.record({ kind: 'vote', shard: this.shard, term, votedFor });
  }

  lead(): void {
    this.leadership = new Leadership(this);
    this.leadership.open();
  }

  loseLeader(): void {
    this.stepDown();
    this.leader = undefined;
    this.pledge = undefined;
    this.election.leaderLost();
  }

  /** Takes the sender as the leader of its term, and gives the pledge's epoch; nothing if that term is over. */
  follow(from: Identity, term: number): number | undefined {
    if (term < this.term) return undefined;
    if (term > this.term) this.enterTerm(term);
    invariant(!this.leadership, 'a term has one leader');
    this.election.leaderFound();
    this.leader = from;
    this.pledge = this.context.peers.support.pledge(from);
    return this.pledge.epoch;
  }

  /** Writes entries to the log and the journal. */
  store(index: number, entries: Entry[]): void {
    this.load(index, entries);
    this.context.record({ kind: 'entries', shard: this.shard, index, entries });
  }

  /** Writes entries to the log alone, as when they come from the journal. */
  load(index: number, entries: Entry[]): void {
    invariant(index > this.commit, 'a committed entry is never replaced');
    const replaces = index <= this.log.lastIndex;
    this.log.write(index, entries);
    if (!replaces && !entries.some(isConfig)) return;
    const last = this.log.from(this.commit + 1).findLast(isConfig);
    this.config = last ? configIn(last) : this.committedConfig;
  }

  commitTo(index: number): void {
    this.committable = Math.max(this.committable, index);
    while (this.commit < this.committable) {
      const entry = this.log.at(this.commit + 1);
      if (!this.owner.mayApply(entry)) return;
      this.commit++;
      if (isConfig(entry)) this.committedConfig = configIn(entry);
      this.owner.apply(entry, this.commit);
    }
  }

  /** Done often, since an entry that is dropped young costs the garbage collector nothing. */
  compact(): void {
    this.log.compact(Math.min(this.floor, this.commit));
  }

  resume(): void {
    if (this.commit >= this.committable) return;
    if (this.leadership) this.leadership.advance();
    else this.commitTo(this.committable);
  }

  onAppend(message: Append, from: Identity): void {
    const epoch = this.follow(from, message.term);
    const accepted = epoch !== undefined && this.accept(message);
    const index = accepted ? message.prevIndex + message.entries.length : this.lastThatMayMatch(message.prevIndex);
    const reply: AppendReply = {
      shard: this.shard,
      term: this.term,
      round: message.round,
      accepted,
      index,
      epoch: epoch ?? 0,
    };
    this.context.afterSync(() => this.context.rpc.notify(from, appendReply, reply));
  }

  onAppendReply(reply: AppendReply, from: Peer): void {
    if (!this.leadership) return;
    if (reply.term > this.term) this.enterTerm(reply.term);
    else if (reply.term === this.term) this.leadership.onReply(reply, from);
  }

  /** Heartbeats are per node, so only asking shows that a live node no longer leads this one shard. */
  probe(peer: Peer | undefined = this.leader): void {
    if (!peer || peer.id === this.context.self) return;
    this.context.rpc.notify(peer, probe, { shard: this.shard, term: this.term, last: this.log.last });
  }

  onProbe({ term, last }: Probe, from: Peer): void {
    if (this.tellIfRemoved(from, last) || (this.leadership && term === this.term)) return;
    // The notice may arrive late, so it is sent only for a term that this node can never again win.
    if (term < this.term || (term === this.term && !this.election.isStanding)) {
      this.context.rpc.notify(from, resigned, { shard: this.shard, term });
    }
  }

  /** A restart has ended any lease that this node held, so its followers need not wait that out. */
  resignPastLife(): void {
    const { shard, term, context } = this;
    if (this.votedFor !== context.self) return;
    for (const voter of this.config.voters) {
      if (voter.id !== context.self) context.rpc.notify(voter, resigned, { shard, term });
    }
  }

  onResigned(term: number, from: Peer): void {
    if (term === this.term && from.id === this.leader?.id) this.loseLeader();
  }

  /** `last` is the end of the peer's log, where that is known. */
  tellIfRemoved(peer: Peer, last?: Point): boolean {
    if (this.isVacant || isMember(this.committedConfig, peer.id) || isMember(this.config, peer.id)) return false;
    const asOf = this.log.pointAt(this.commit);
    if (last && !reaches(asOf, last)) return false;
    this.context.rpc.notify(peer, removed, { shard: this.shard, asOf });
    return true;
  }

  private stepDown(): void {
    if (!this.leadership) return;
    this.leadership = undefined;
    this.owner.leadershipChanged();
  }

  private accept({ prevIndex, prevTerm, entries, commit, floor }: Append): boolean {
    // What is committed here matches every later leader's log, also where it has been compacted away.
    if (this.isVacant || (prevIndex > this.commit && this.log.termAt(prevIndex) !== prevTerm)) return false;
    let known = Math.max(0, this.commit - prevIndex);
    while (known < entries.length && this.log.termAt(prevIndex + known + 1) === entries[known]?.term) known++;
    if (known < entries.length) this.store(prevIndex + known + 1, known === 0 ? entries : entries.slice(known));
    this.floor = floor;
    this.commitTo(Math.min(commit, prevIndex + entries.length));
    this.compact();
    return true;
  }

  private lastThatMayMatch(refusedIndex: number): number {
    if (this.isVacant) return 0;
    return refusedIndex > this.log.lastIndex ? this.log.lastIndex : this.commit;
  }
}

function isConfig(entry: Entry): boolean {
  return entry.kind === EntryKind.config;
}
