import type { Runtime } from '../core/tasks.ts';
import type { Identity } from '../rpc/hello.ts';

/** How long a heartbeat binds its receiver. It outlasts a one-second stall, and bounds the wait for a failover. */
export const leaseMs = 2000;

/** A promise to one peer: not to vote against it, in any shard where it was accepted as leader during this epoch. */
export interface Pledge {
  readonly epoch: number;
  until: number;
}

/**
 * The support that this node gives. A pledge that has lapsed is never renewed: the next one has a new epoch, so a
 * leader can tell that this node may have voted for another in between.
 */
export class Support {
  private readonly pledges = new Map<string, Pledge>();
  private lastEpoch: number;

  constructor(private readonly runtime: Runtime) {
    // Epochs are only compared for equality, so a random start keeps them apart across restarts without a write.
    this.lastEpoch = Math.floor(runtime.random.fraction() * 2 ** 48);
    runtime.tasks.every(10 * leaseMs, () => {
      for (const [life, pledge] of this.pledges) if (!this.holds(pledge)) this.pledges.delete(life);
    });
  }

  holds(pledge: Pledge): boolean {
    return this.runtime.clock.now() < pledge.until;
  }

  /** The pledge that holds now, made anew if there is none. */
  pledge(to: Identity): Pledge {
    // Each life has its own: a late message from an earlier one must neither end nor renew that of the present one.
    const current = this.pledges.get(to.life);
    if (current && this.holds(current)) return current;
    const fresh = { epoch: ++this.lastEpoch, until: this.runtime.clock.now() + leaseMs };
    this.pledges.set(to.life, fresh);
    return fresh;
  }

  renew(to: Identity): Pledge {
    const pledge = this.pledge(to);
    pledge.until = this.runtime.clock.now() + leaseMs;
    return pledge;
  }
}
