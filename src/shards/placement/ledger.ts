import { bool, float64, nothing, oneOf, optional, struct, uint } from '../../core/codec.ts';
import type { Clock } from '../../core/ports.ts';
import { type Load, load } from '../../peers/load.ts';
import { method } from '../../rpc/messages.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { ShardHost } from '../host.ts';
import { shareOf } from '../range.ts';

export type Duty = 'held' | 'led';

/** "Count this shard as yours, or as gone, from now on." */
export interface Booking {
  readonly shard: number;
  readonly duty: Duty;
  readonly share: number;
  readonly takes: boolean;
  /** Refuse if the load would then be above this. */
  readonly limit: number;
}

export const loadMethod = method(84, 'placement.load', nothing, load);
/** Answers with the new load for that duty, or with nothing if refused. */
export const bookMethod = method(
  85,
  'placement.book',
  struct<Booking>({ shard: uint, duty: oneOf(['held', 'led']), share: float64, takes: bool, limit: float64 }),
  optional(float64),
);

const bookingMs = 5000;

/**
 * This node's load, counting the moves that leaders have announced. Many leaders decide at once from the same stale
 * figures; booking each move at both ends first keeps them from all choosing the same node.
 */
export class Ledger {
  state: Load['state'] = 'active';
  private readonly bookings = { held: new Map(), led: new Map() } as Record<
    Duty,
    Map<number, Booking & { until: number }>
  >;
  private actual: Record<Duty, number> | undefined;

  constructor(
    private readonly clock: Clock,
    rpc: Rpc,
    private readonly host: Pick<ShardHost, 'held' | 'find' | 'onReshaped'>,
    private readonly zone: string | undefined,
  ) {
    rpc.handle(loadMethod, () => this.load);
    rpc.handle(bookMethod, (booking) => this.book(booking));
    host.onReshaped(() => {
      this.actual = undefined;
    });
  }

  get load(): Load {
    return { state: this.state, zone: this.zone, held: this.total('held'), led: this.total('led') };
  }

  private book(booking: Booking): number | undefined {
    const { shard, duty, takes, share, limit } = booking;
    this.bookings[duty].delete(shard);
    const total = this.total(duty) + (takes ? share : 0) - this.shareIn(shard, duty);
    if (total > limit || (takes && this.state !== 'active')) return undefined;
    this.bookings[duty].set(shard, { ...booking, until: this.clock.now() + bookingMs });
    return total;
  }

  private total(duty: Duty): number {
    this.actual ??= { held: this.sum('held'), led: this.sum('led') };
    let total = this.actual[duty];
    for (const [shard, { takes, share, until }] of this.bookings[duty]) {
      const change = (takes ? share : 0) - this.shareIn(shard, duty);
      if (change === 0 || this.clock.now() > until) this.bookings[duty].delete(shard);
      else total += change;
    }
    return total;
  }

  private sum(duty: Duty): number {
    let total = 0;
    for (const { shard } of this.host.held) total += this.shareIn(shard, duty);
    return total;
  }

  private shareIn(shard: number, duty: Duty): number {
    const replica = this.host.find(shard);
    return replica?.state && (duty === 'held' || replica.raft.leadership) ? shareOf(replica.state) : 0;
  }
}
