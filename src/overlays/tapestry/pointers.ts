import type { Peer } from '../../core/ids.ts';
import type { Clock } from '../../core/ports.ts';
import { keyDigits } from './digits.ts';
import type { Pointers } from './messages.ts';

/** Past the first limit a node takes no discardable pointers, and past the second none at all. */
const maxDiscardable = 100_000;
const maxPointers = 500_000;
const maxHolderChars = 400;
/** As many as can be looked at, and passed on, without holding up the host. */
const pointersPerPart = 2048;

/** What the pointers that came in one message share. */
export interface Lease {
  readonly holder: Peer;
  readonly sequence: number;
  readonly expiresAt: number;
  readonly distanceMs: number;
}

export interface Pointer {
  readonly key: string;
  lease: Lease;
  /**
   * The id of the node that has it from this one: the next hop, or at the root the hop to its heir. Empty while it
   * has yet to be passed on, and undefined for a pointer beside the way, which never is.
   */
  passedTo: string | undefined;
}

/** The pointers that lie at one node. It sends nothing. */
export class PointerStore {
  size = 0;
  private readonly byKey = new Map<string, Map<string, Pointer>>();

  constructor(private readonly clock: Clock) {}

  /** Gives the pointers that were stored, which are fewer than those offered if this node is full. */
  store({ holder, keys, sequence, leaseMs, distanceMs }: Pointers, isOnTheWay: boolean): Pointer[] {
    if (holder.id.length + holder.address.length > maxHolderChars) return [];
    const lease = { holder, sequence, distanceMs, expiresAt: this.clock.now() + leaseMs };
    return keys.flatMap((key) => {
      const pointer = this.byKey.get(key)?.get(holder.id) ?? this.create(key, lease, isOnTheWay);
      if (!pointer) return [];
      // A holder's sequence may fall when it restarts, so a lower one that lasts longer renews the pointer too.
      if (sequence > pointer.lease.sequence) pointer.lease = lease;
      else if (sequence < pointer.lease.sequence && lease.expiresAt > pointer.lease.expiresAt) {
        pointer.lease = { ...lease, sequence: pointer.lease.sequence };
      }
      if (isOnTheWay) pointer.passedTo ??= '';
      return pointer;
    });
  }

  withdraw({ holder, keys, sequence }: Pointers): void {
    for (const key of keys) {
      const pointer = this.byKey.get(key)?.get(holder.id);
      if (pointer && pointer.lease.sequence <= sequence) this.discard(pointer);
    }
  }

  discard(pointer: Pointer): void {
    const { key, lease } = pointer;
    const holders = this.byKey.get(key);
    if (holders?.get(lease.holder.id) !== pointer) return;
    holders.delete(lease.holder.id);
    this.size--;
    if (holders.size === 0) this.byKey.delete(key);
  }

  find(key: string): Pointer[] {
    const holders = this.byKey.get(key);
    if (!holders) return [];
    const now = this.clock.now();
    return [...holders.values()].filter(({ lease }) => lease.expiresAt > now);
  }

  /** Discards those that have expired, and gives the rest a part at a time. The store may change between parts. */
  *sweep(): Generator<{ living: Pointer[]; isLast: boolean }> {
    const now = this.clock.now();
    let living: Pointer[] = [];
    let seen = 0;
    for (const holders of this.byKey.values()) {
      for (const pointer of holders.values()) {
        seen++;
        if (pointer.lease.expiresAt > now) living.push(pointer);
        else this.discard(pointer);
      }
      if (seen < pointersPerPart) continue;
      yield { living, isLast: false };
      [living, seen] = [[], 0];
    }
    yield { living, isLast: true };
  }

  private create(key: string, lease: Lease, isOnTheWay: boolean): Pointer | undefined {
    if (key.length !== keyDigits || this.size >= (isOnTheWay ? maxPointers : maxDiscardable)) return undefined;
    const pointer = { key, lease, passedTo: undefined };
    this.byKey.set(key, (this.byKey.get(key) ?? new Map()).set(lease.holder.id, pointer));
    this.size++;
    return pointer;
  }
}
