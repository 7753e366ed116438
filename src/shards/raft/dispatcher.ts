import type { Tasks } from '../../core/tasks.ts';
import type { Leadership } from './leadership.ts';

/** The longest that a follower waits for entries, and so the most that a stalled one can add to a write. */
const roundMs = 10;

/**
 * Decides when the entries of all the shards that a node leads go to their followers. A packet and an fsync cost more
 * than the entries in them. So on a busy node they go at once only to the quickest followers that make a majority,
 * and to the others once a round, in bulk. A quiet node sends everything to everybody.
 */
export class Dispatcher {
  private unflushed: Leadership[] = [];
  /** Those that have entries which some follower has not been offered. */
  private readonly owing = new Set<Leadership>();
  private isInRound = false;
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
    const all = this.unflushed;
    if (all.length === 0) return;
    this.unflushed = [];
    for (const leadership of all) if (!leadership.flush(!this.isInRound)) this.owing.add(leadership);
    if (!this.isInRound) this.beginRound();
  }

  private beginRound(): void {
    this.isInRound = true;
    this.tasks.after(roundMs, this.endRound);
  }

  private readonly endRound = (): void => {
    this.isInRound = false;
    for (const leadership of this.owing) leadership.offerToAll();
    this.owing.clear();
    // The leader's own disk may be what is stuck.
    this.flush();
  };
}
