import type { Peer } from '../../core/ids.ts';
import { limits } from '../../core/limits.ts';
import type { Watched } from '../../peers/peers.ts';
import type { Entry } from './entries.ts';
import { type AppendReply, append } from './messages.ts';
import type { Raft } from './raft.ts';

const maxUnanswered = 16;
const resendAfterTicks = 4;

/** A leader's view of one other member, and the sending of the log to it. */
export class Follower {
  /** The last entry that is known to be on its disk. */
  match = 0;
  /** The pledge under which it last accepted this leader. */
  epoch: number | undefined;
  isVoter = false;
  watched: Watched;
  /** While a snapshot is on its way, the index that the snapshot reaches. */
  snapshotIndex: number | undefined;
  private next: number;
  /** Entries after this one are held back for now, to be sent in bulk. */
  private offered: number;
  private round = 0;
  private unanswered = 0;
  private quietTicks = 0;
  private sentCommit = 0;
  private sentFloor = 0;

  constructor(
    readonly peer: Peer,
    private readonly raft: Raft,
  ) {
    this.watched = raft.context.peers.watch(peer);
    this.next = raft.log.lastIndex;
    this.offered = raft.log.lastIndex;
  }

  /** Whether it is there, and its disk lacks at most the last moments of the log. */
  get isCaughtUp(): boolean {
    const { watched, match } = this;
    const isThere = watched.isAlive && watched.isReachable && this.epoch === watched.epoch;
    return isThere && !this.isBehind && this.raft.leadership?.keepsUp(match) === true;
  }

  /** The higher, the sooner it is expected to store an entry. */
  get rank(): number {
    return this.isVoter && this.watched.isReachable && !this.isBehind ? this.watched.rank : -1;
  }

  private get isBehind(): boolean {
    return this.next <= Math.min(this.raft.commit, this.offered);
  }

  /** Lets it have the whole log. */
  offer(): void {
    this.offered = this.raft.log.lastIndex;
    this.sendEntries();
  }

  /** An empty append: it carries the commit index, finds a gap, and renews the pledge. */
  nudge(): void {
    if (this.snapshotIndex !== undefined) return;
    // A follower that seems to lag behind the log may only have lost its answers, so it is asked first.
    this.next = Math.max(this.next, this.raft.log.base.index + 1);
    this.send([]);
  }

  tick(): void {
    const { raft } = this;
    this.watched = raft.context.peers.watch(this.peer);
    this.quietTicks++;
    if (!this.watched.isAlive) return;
    const owesAnswer = this.match < raft.log.lastIndex || this.epoch !== this.watched.epoch;
    const lacksNews = this.sentCommit < raft.commit || this.sentFloor < raft.floor;
    // An answer that was lost would otherwise count as under way for ever, and hold back the last commit.
    if ((owesAnswer || this.unanswered > 0) && this.quietTicks >= resendAfterTicks) {
      this.unanswered = 0;
      this.sentCommit = 0;
      this.nudge();
    } else if (this.unanswered === 0 && this.quietTicks > 1 && (owesAnswer || lacksNews)) this.nudge();
  }

  onReply({ accepted, index, round, epoch }: AppendReply): void {
    this.quietTicks = 0;
    this.epoch = epoch;
    if (epoch !== this.watched.epoch) this.raft.context.peers.ask(this.watched);
    if (accepted) {
      this.unanswered = Math.max(0, this.unanswered - 1);
      this.match = Math.max(this.match, index);
      this.next = Math.max(this.next, index + 1);
    } else if (round === this.round) this.rewind(index);
    if (this.next <= this.raft.log.base.index && this.snapshotIndex === undefined) this.raft.owner.sendSnapshot(this);
    else this.sendEntries();
  }

  /** `reached` is the index that it now has, if the snapshot got through. */
  snapshotEnded(reached: number | undefined): void {
    this.snapshotIndex = undefined;
    if (reached === undefined) return;
    this.rewind(reached);
    this.nudge();
  }

  private sendEntries(): void {
    const { log } = this.raft;
    while (this.next <= this.offered && this.unanswered < maxUnanswered && this.snapshotIndex === undefined) {
      if (this.next <= log.base.index) return this.raft.owner.sendSnapshot(this);
      if (!this.send(log.from(this.next, limits.pageBytes))) return;
    }
  }

  private rewind(index: number): void {
    this.round++;
    this.unanswered = 0;
    this.match = Math.min(this.match, index);
    this.next = index + 1;
  }

  private send(entries: Entry[]): boolean {
    const { shard, term, commit, floor, log, context } = this.raft;
    const prevIndex = this.next - 1;
    const prevTerm = log.termAt(prevIndex) as number;
    const message = { shard, term, round: this.round, prevIndex, prevTerm, commit, floor, entries };
    if (!context.rpc.notify(this.peer, append, message)) return false;
    if (this.unanswered++ === 0) this.quietTicks = 0;
    this.next += entries.length;
    this.sentCommit = commit;
    this.sentFloor = floor;
    return true;
  }
}
