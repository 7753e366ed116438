import { invariant } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { leaseMs } from '../../peers/support.ts';
import { type Config, EntryKind, encodeConfig, isVoter, majorityOf, membersOf } from './entries.ts';
import { Follower } from './follower.ts';
import { type AppendReply, takeOver } from './messages.ts';
import type { Raft } from './raft.ts';

/** How often every group of a node is looked at. */
export const tickMs = 150;
const handOverTicks = 6;
/** A disk that is further behind the commit index than this, up to twice over, does not count as a copy. */
const maxLagTicks = 7;

/** One node's term as leader of one shard. */
export class Leadership {
  followers: Follower[] = [];
  /** Set while the log drains before a hand-over. No entry is taken meanwhile. */
  private heir: { follower: Follower; ticks: number } | undefined;
  private openingIndex = Number.POSITIVE_INFINITY;
  /** The last entry that changes the shard's members or range. */
  private changeIndex = 0;
  private departed: Peer[] = [];
  private durableIndex = 0;
  private majority = 1;
  private flushing = false;
  private ticksWithoutLease = 0;
  private clockOffset: number | undefined;
  private ticks = 0;
  private lastCommit: number;
  private earlierCommit: number;

  constructor(readonly raft: Raft) {
    this.lastCommit = raft.commit;
    this.earlierCommit = raft.commit;
  }

  /** Whether its state holds every committed entry, and no other node can have become leader. */
  get canServe(): boolean {
    return this.isOpen && this.hasLease;
  }

  /** Whether it has applied all that earlier leaders left. */
  get isOpen(): boolean {
    return this.raft.commit >= this.openingIndex;
  }

  get takesEntries(): boolean {
    return this.heir === undefined;
  }

  /** Whether the members or the range may change now: one change at a time, and none before the term is open. */
  get isSettled(): boolean {
    return this.raft.leadership === this && this.takesEntries && this.raft.commit >= this.changeIndex;
  }

  /** False if the followers commit without this node, because its own disk is stuck. */
  get isCaughtUp(): boolean {
    return this.durableIndex === 0 ? this.ticks < maxLagTicks : this.keepsUp(this.durableIndex);
  }

  /** The median of the voters' wall clocks, so that one wrong clock in three moves nothing. */
  get time(): number {
    const { clock } = this.raft.context.runtime;
    const now = clock.now();
    if (this.clockOffset === undefined) {
      const known = this.followers.filter(({ isVoter, watched }) => isVoter && watched.load);
      const offsets = [clock.wall() - now, ...known.map(({ watched }) => watched.clockOffset)].sort((a, b) => a - b);
      this.clockOffset = offsets[(offsets.length - 1) >> 1] as number;
    }
    return Math.max(0, Math.round(now + this.clockOffset));
  }

  /** How long the lease lasts if no more heartbeats are answered. */
  get leaseLeftMs(): number {
    const { clock } = this.raft.context.runtime;
    const voters = this.followers.filter(({ isVoter }) => isVoter);
    const left = voters.map(({ epoch, watched }) => watched.supportLeftMs(epoch, clock.now(), clock.wall()));
    return [Number.POSITIVE_INFINITY, ...left.sort((a, b) => b - a)][this.majority - 1] as number;
  }

  private get hasLease(): boolean {
    const { clock } = this.raft.context.runtime;
    const now = clock.now();
    const wall = clock.wall();
    let supporters = 1;
    for (const { isVoter, epoch, watched } of this.followers) {
      if (isVoter && watched.supportLeftMs(epoch, now, wall) > 0) supporters++;
    }
    return supporters >= this.majority;
  }

  keepsUp(storedIndex: number): boolean {
    return storedIndex >= this.earlierCommit;
  }

  open(): void {
    this.openingIndex = this.propose(EntryKind.opening, new Uint8Array(0));
    this.adoptConfig();
  }

  /** Gives the entry's index. */
  propose(kind: number, data: Uint8Array): number {
    const { raft } = this;
    invariant(raft.leadership === this && this.takesEntries, 'only an active leader proposes');
    const index = raft.log.lastIndex + 1;
    raft.store(index, [{ term: raft.term, kind, data }]);
    if (kind !== EntryKind.write) this.changeIndex = index;
    if (!this.flushing) raft.context.dispatcher.add(this);
    this.flushing = true;
    return index;
  }

  reconfigure(config: Config): void {
    invariant(this.isSettled && isVoter(config, this.raft.context.self), 'a settled leader changes other members');
    this.propose(EntryKind.config, encodeConfig(config));
    this.adoptConfig();
  }

  /** The leader's own write runs beside the followers'. False if some follower was left out for now. */
  flush(toAll: boolean): boolean {
    const { raft } = this;
    this.flushing = false;
    if (raft.leadership !== this) return true;
    const { lastIndex } = raft.log;
    let isComplete = true;
    this.raiseFloor();
    raft.compact();
    for (const follower of this.followers) {
      if (toAll || !this.isSettled || this.isQuick(follower)) follower.offer();
      else isComplete = false;
    }
    raft.context.afterSync(() => {
      this.durableIndex = lastIndex;
      if (raft.leadership === this) this.advance();
    });
    return isComplete;
  }

  offerToAll(): void {
    if (this.raft.leadership === this) for (const follower of this.followers) follower.offer();
  }

  /** Gives up this term and stands for the next at once. */
  standAgain(): void {
    this.raft.loseLeader();
    this.raft.election.takeOver(this.raft.term);
  }

  handOver(to: Peer): void {
    const follower = this.followerOf(to);
    if (!follower?.isVoter || this.heir) return;
    this.heir = { follower, ticks: 0 };
    follower.offer();
    this.advance();
  }

  onReply(reply: AppendReply, from: Peer): void {
    const follower = this.followerOf(from);
    const isAmongFirst = follower?.isVoter && reply.accepted && this.followersWith(reply.index) < this.majority - 1;
    if (isAmongFirst) follower.watched.rank = this.raft.context.dispatcher.nextRank();
    follower?.onReply(reply);
    if (reply.accepted) this.advance();
  }

  tick(): void {
    const { raft } = this;
    this.clockOffset = undefined;
    if (++this.ticks % maxLagTicks === 0) [this.earlierCommit, this.lastCommit] = [this.lastCommit, raft.commit];
    if (this.heir && ++this.heir.ticks > handOverTicks) this.heir = undefined;
    this.raiseFloor();
    for (const follower of this.followers) follower.tick();
    this.ticksWithoutLease = this.hasLease ? 0 : this.ticksWithoutLease + 1;
    // Followers that still hear this node would otherwise keep out a leader that can reach a majority.
    if (this.ticksWithoutLease * tickMs > leaseMs) raft.loseLeader();
  }

  followerOf(peer: Peer): Follower | undefined {
    for (const follower of this.followers) if (follower.peer.id === peer.id) return follower;
    return undefined;
  }

  /** Whether it is among the voters that were the first to store entries lately, and are enough for a majority. */
  private isQuick(follower: Follower): boolean {
    let ahead = 0;
    for (const other of this.followers) if (other.rank > follower.rank) ahead++;
    return follower.isVoter && ahead < this.majority - 1;
  }

  private adoptConfig(): void {
    const { raft } = this;
    const before = this.followers;
    this.followers = membersOf(raft.config)
      .filter((member) => member.id !== raft.context.self)
      .map((member) => this.followerOf(member) ?? new Follower(member, raft));
    for (const follower of this.followers) follower.isVoter = isVoter(raft.config, follower.peer.id);
    this.departed = before.filter((follower) => !this.followers.includes(follower)).map(({ peer }) => peer);
    this.majority = majorityOf(raft.config);
  }

  advance(): void {
    const { raft } = this;
    const before = raft.commit;
    const stored = this.storedByMajority();
    // An entry of an earlier term is committed only by way of one of this term.
    if (stored > before && stored >= this.openingIndex) {
      raft.commitTo(stored);
      if (before < this.changeIndex && raft.commit >= this.changeIndex) this.announceChange();
      if (before < this.openingIndex && raft.commit >= this.openingIndex) raft.owner.leadershipChanged();
    }
    const heir = this.heir?.follower;
    if (heir?.match === raft.log.lastIndex && raft.commit === heir.match) {
      raft.loseLeader();
      raft.election.postpone();
      raft.context.rpc.notify(heir.peer, takeOver, { shard: raft.shard, term: raft.term });
    }
  }

  private storedByMajority(): number {
    let best = this.countStored(this.durableIndex) >= this.majority ? this.durableIndex : 0;
    for (const { match } of this.followers) if (match > best && this.countStored(match) >= this.majority) best = match;
    return best;
  }

  private countStored(index: number): number {
    return this.followersWith(index) + (this.durableIndex >= index ? 1 : 0);
  }

  private followersWith(index: number): number {
    let count = 0;
    for (const { isVoter, match } of this.followers) if (isVoter && match >= index) count++;
    return count;
  }

  private announceChange(): void {
    for (const follower of this.followers) follower.nudge();
    for (const peer of this.departed.splice(0)) this.raft.tellIfRemoved(peer);
  }

  private raiseFloor(): void {
    let floor = this.raft.commit;
    for (const { match, snapshotIndex } of this.followers) floor = Math.min(floor, snapshotIndex ?? match);
    this.raft.floor = floor;
  }
}
