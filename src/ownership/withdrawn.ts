import type { Clock } from '../core/ports.ts';
import { longestWaitMs, maxWaiting } from '../rpc/backlog.ts';
import type { Identity } from '../rpc/hello.ts';

/** Calls that were cancelled while they were not running. On a busy node, they may still be waiting for their turn. */
export class Withdrawn {
  /** Oldest first. */
  private readonly since = new Map<string, number>();

  constructor(private readonly clock: Clock) {}

  add(caller: Identity, number: number): void {
    if (this.since.size < maxWaiting) this.since.set(`${caller.life} ${number}`, this.clock.now());
  }

  has(caller: Identity, number: number): boolean {
    return this.since.size > 0 && this.since.has(`${caller.life} ${number}`);
  }

  sweep(): void {
    for (const [call, since] of this.since) {
      if (this.clock.now() - since <= longestWaitMs) return;
      this.since.delete(call);
    }
  }
}
