import { setMaxListeners } from 'node:events';
import { WeftnetError } from '../core/errors.ts';
import type { Timer } from '../core/ports.ts';
import type { Runtime } from '../core/tasks.ts';
import type { ShardHost } from '../shards/host.ts';
import type { Leadership } from '../shards/raft/leadership.ts';
import { hashedSpace, type Range } from '../shards/range.ts';
import type { Replica } from '../shards/replica.ts';

/** This node's ownership of one range of keys, under one fence. */
export class Tenure implements Range {
  readonly start: string;
  readonly end: string;
  /** Whether any code outside has been told of it. One that nobody knows of can end and begin again unnoticed. */
  isKnown = false;
  private controller: AbortController | undefined;
  private isOver = false;

  constructor(
    { start, end }: Range,
    readonly replica: Replica,
    readonly leadership: Leadership,
    readonly fence: number,
  ) {
    this.start = start;
    this.end = end;
  }

  get lost(): AbortSignal {
    if (!this.controller) {
      this.controller = new AbortController();
      // Everything that lives on this node for the shard's keys listens to this one signal.
      setMaxListeners(0, this.controller.signal);
      if (this.isOver) this.finish();
    }
    return this.controller.signal;
  }

  finish(): void {
    this.isOver = true;
    this.controller?.abort(new WeftnetError('UNAVAILABLE', 'This node no longer owns the key.'));
  }
}

export interface TenureListener {
  gained(tenure: Tenure): void;
  lost(tenure: Tenure): void;
}

/** A new leader's lease usually comes within a round trip of its election. */
const awaitLeaseMs = 20;
/** A lease can also end early, when a supporter restarts or the voters change. */
const maxUncheckedMs = 1000;

/** Turns leaderships and their leases into tenures. A timer ends each tenure as its lease does. */
export class Tenures {
  private readonly byReplica = new Map<Replica, Tenure>();
  private readonly changed = new Set<Replica>();
  private readonly lastEnded = new WeakMap<Leadership, Tenure>();
  private timer: Timer | undefined;
  private checkAt = Number.POSITIVE_INFINITY;
  private isClosed = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly host: Pick<ShardHost, 'led' | 'onReshaped'>,
    private readonly listener: TenureListener,
  ) {
    host.onReshaped((replica) => {
      // It must end before the heir hears of it. Beginning can wait until the shard has finished its step.
      const tenure = this.byReplica.get(replica);
      if (tenure && !isCurrent(tenure, replica)) this.end(replica, tenure);
      this.checkSoon(replica);
    });
    runtime.tasks.signal.addEventListener('abort', () => this.close());
    this.checkIn(0);
  }

  get all(): Tenure[] {
    return [...this.byReplica.values()];
  }

  /** Whether it still holds. If not, it has ended by the time that this returns. */
  holds(tenure: Tenure): boolean {
    return this.of(tenure.replica) === tenure;
  }

  /** The tenure that holds at this moment, if one does. */
  of(replica: Replica): Tenure | undefined {
    const { state, raft } = replica;
    const held = this.byReplica.get(replica);
    if (held && isCurrent(held, replica) && held.leadership.canServe) return held;
    if (held) this.end(replica, held);
    const { leadership } = raft;
    if (state?.space !== hashedSpace || !leadership || this.isClosed) return undefined;
    if (this.isSpent(leadership)) return void this.checkSoon(replica);
    this.checkIn(leadership.canServe ? leadership.leaseLeftMs : awaitLeaseMs);
    if (!leadership.canServe) return undefined;
    const tenure = new Tenure(state, replica, leadership, raft.term);
    this.byReplica.set(replica, tenure);
    this.listener.gained(tenure);
    return this.byReplica.get(replica);
  }

  close(): void {
    this.isClosed = true;
    for (const [replica, tenure] of this.byReplica) this.end(replica, tenure);
  }

  private end(replica: Replica, tenure: Tenure): void {
    this.byReplica.delete(replica);
    // Before anyone is told, since a listener may ask for the key again at once.
    this.lastEnded.set(tenure.leadership, tenure);
    tenure.finish();
    this.listener.lost(tenure);
  }

  private isSpent(leadership: Leadership): boolean {
    return this.lastEnded.get(leadership)?.isKnown === true;
  }

  private checkSoon(replica: Replica): void {
    if (this.changed.size === 0) this.runtime.tasks.soon(() => this.checkChanged());
    this.changed.add(replica);
  }

  private checkChanged(): void {
    const replicas = [...this.changed];
    this.changed.clear();
    for (const replica of replicas) {
      const { leadership } = replica.raft;
      if (!leadership || !this.isSpent(leadership) || this.isClosed) this.of(replica);
      // Keys that were lost come back only with a higher fence, which takes a new term.
      else if (leadership.canServe) leadership.standAgain();
      else replica.raft.loseLeader();
    }
  }

  private checkIn(wantedMs: number): void {
    const { clock, tasks } = this.runtime;
    const delayMs = Math.min(wantedMs, maxUncheckedMs);
    const at = clock.now() + delayMs;
    if (at >= this.checkAt) return;
    this.timer?.cancel();
    this.checkAt = at;
    this.timer = tasks.after(delayMs, () => {
      this.checkAt = Number.POSITIVE_INFINITY;
      for (const replica of this.host.led()) {
        const tenure = this.of(replica);
        if (tenure) this.checkIn(tenure.leadership.leaseLeftMs);
      }
    });
  }
}

function isCurrent({ leadership, end }: Tenure, { raft, state }: Replica): boolean {
  return raft.leadership === leadership && state?.end === end;
}
