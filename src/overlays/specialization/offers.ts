import QuickLRU from 'quick-lru';
import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { type OfferAnswer, offer } from './messages.ts';
import { covers, loads, pointOf, type Specialty } from './profile.ts';
import type { Tables } from './tables.ts';

/** A store whose keys last long enough to be worth passing on. Each key starts with the digits of its position. */
export interface Depot {
  cached(): string[];
  has(key: string): boolean;
  collect(key: string): Promise<void>;
}

const remembered = 1024;
const offersAtOnce = 4;

/** Moves cached keys toward the nodes that specialize in them, while there is time for it. */
export class Offers {
  private readonly offered = new QuickLRU<string, true>({ maxSize: remembered });
  /** Keys that this node had no time for, and who has them. */
  private readonly later = new Map<string, Peer>();
  private isCollecting = false;

  constructor(
    private readonly tasks: Tasks,
    private readonly rpc: Pick<Rpc, 'call' | 'handle'>,
    private readonly tables: Tables,
    private readonly depot: Depot,
    own: () => Specialty,
  ) {
    rpc.handle(offer, (key, from) => this.answer(key, from, own()));
  }

  get hasWork(): boolean {
    return this.later.size > 0;
  }

  holderOf(key: string): Peer | undefined {
    return this.later.get(key);
  }

  step(own: Specialty): void {
    if (own.load >= loads.light) return;
    const [waiting] = this.later.keys();
    if (waiting !== undefined && !this.isCollecting) this.collect(waiting);
    if (own.range === 1) return;
    let room = offersAtOnce;
    for (const key of this.depot.cached()) {
      const point = pointOf(key);
      if (covers(own, point) || this.offered.has(key)) continue;
      const taker = this.tables.all.find(({ profile }) => profile.range < 1 && covers(profile, point));
      if (!taker) continue;
      this.offered.set(key, true);
      this.rpc.call(taker.profile, offer, key).catch((error) => unanswered(error) ?? this.offered.delete(key));
      if (--room === 0) return;
    }
  }

  private answer(key: string, from: Peer, own: Specialty): OfferAnswer {
    if (this.depot.has(key)) return 'have';
    if (own.load < loads.light && !this.isCollecting) {
      this.collect(key);
      return 'want';
    }
    if (this.later.size < remembered) this.later.set(key, { id: from.id, address: from.address });
    return 'later';
  }

  private collect(key: string): void {
    this.isCollecting = true;
    this.tasks.spawn(() =>
      this.depot.collect(key).finally(() => {
        this.later.delete(key);
        this.isCollecting = false;
      }),
    );
  }
}
