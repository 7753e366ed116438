import type { Tasks } from '../../core/tasks.ts';
import type { Leadership } from './leadership.ts';

/** A follower that stalls holds a write up for at most two of these. */
const lookEveryMs = 10;
/** No follower waits for entries for longer than a round. */
const looksPerRound = 5;

/**
 * Decides when the entries of all the shards that a node leads go to their followers. A packet and an fsync cost more
 * than the entries in them. So on a busy node they go at once only to the quickest followers that make a majority,
 * and to the others once a round, in bulk. A quiet node sends everything to everybody.
 */
export class Dispatcher {
  private unflushed: Leadership[] = [];
  /** Those that have left some follower out, each with where its log ended at the last look. */
  private readonly owing = new Map<Leadership, number>();
  private looks = 0;
  private isBusy = false;
  /** Now and then all followers get the same entries at the same time, which shows who is quickest. */
  private isRaceDue = true;
  private wins = 0;

  constructor(private readonly tasks: Tasks) {}

  add(leadership: Leadership): void {
    this.unflushed.push(leadership);
  }

  /** A rank above all that have been given. */
  nextRank(): number {
    return ++this.wins;
  }

  /** Called as the leader's own write begins, so one fsync's worth shares a packet with the last one's answers. */
  flush(): void {
    const { unflushed, owing } = this;
    if (unflushed.length === 0) return;
    this.unflushed = [];
    for (const leadership of unflushed)
      if (!leadership.flush(this.isRaceDue) && !owing.has(leadership)) owing.set(leadership, 0);
    this.isRaceDue = false;
    if (!this.isBusy) this.tasks.after(lookEveryMs, this.look);
    this.isBusy = true;
  }

  private readonly look = (): void => {
    // The leader's own disk may be what is stuck.
    this.flush();
    const { owing } = this;
    const isRoundOver = ++this.looks % looksPerRound === 0;
    this.isBusy = owing.size > 0;
    this.isRaceDue = isRoundOver || !this.isBusy;
    if (this.isBusy) this.tasks.after(lookEveryMs, this.look);
    for (const [leadership, lastIndex] of owing) {
      if (isRoundOver || leadership.raft.commit < lastIndex) {
        leadership.offerToAll();
        owing.delete(leadership);
      } else owing.set(leadership, leadership.raft.log.lastIndex);
    }
  };
}
