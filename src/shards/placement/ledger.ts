import { bool, float64, nothing, oneOf, optional, struct, uint } from '../../core/codec.ts';
import type { Clock } from '../../core/ports.ts';
import { type Load, load } from '../../peers/load.ts';
import { method } from '../../rpc/messages.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { ShardHost } from '../host.ts';
import { hashedSpace, type Range, shareOf } from '../range.ts';

const duties = ['held', 'led', 'bucketsHeld', 'bucketsLed'] as const;
export type Duty = (typeof duties)[number];

/** The two figures of a load that a shard counts in, and by how much. */
export function scaleOf(shard: Range & { readonly space: string }): { held: Duty; led: Duty; share: number } {
  if (shard.space === hashedSpace) return { held: 'held', led: 'led', share: shareOf(shard) };
  return { held: 'bucketsHeld', led: 'bucketsLed', share: 1 };
}

function byDuty<T>(make: (duty: Duty) => T): Record<Duty, T> {
  return Object.fromEntries(duties.map((duty) => [duty, make(duty)])) as Record<Duty, T>;
}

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
  struct<Booking>({ shard: uint, duty: oneOf(duties), share: float64, takes: bool, limit: float64 }),
  optional(float64),
);

const bookingMs = 5000;

/**
 * This node's load, counting the moves that leaders have announced. Many leaders decide at once from the same stale
 * figures; booking each move at both ends first keeps them from all choosing the same node.
 */
export class Ledger {
  state: Load['state'] = 'active';
  private readonly bookings = byDuty(() => new Map<number, Booking & { until: number }>());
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
    return { state: this.state, zone: this.zone, ...byDuty((duty) => this.total(duty)) };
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
    this.actual ??= byDuty((one) => this.sum(one));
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
    if (!replica?.state) return 0;
    const { held, led, share } = scaleOf(replica.state);
    return duty === held || (duty === led && replica.raft.leadership) ? share : 0;
  }
}
