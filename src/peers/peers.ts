import { float64, nothing, struct, uint } from '../core/codec.ts';
import { unanswered } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Runtime } from '../core/tasks.ts';
import { method } from '../rpc/messages.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { type Load, load } from './load.ts';
import { leaseMs, Support } from './support.ts';

interface Beat {
  epoch: number;
  wall: number;
  load: Load;
}

const heartbeat = method(10, 'peers.heartbeat', nothing, struct<Beat>({ epoch: uint, wall: float64, load }), 'control');
export const echo = method(11, 'peers.echo', nothing, nothing, 'control');

const heartbeatMs = 400;
/** A leader ends its lease early by this much, which is how far two clocks may differ in rate. */
const maxDrift = 0.1;
const forgetAfterBeats = 10;
const relocateEveryBeats = 3;

/** What this node knows of a peer that it sends heartbeats to. */
export class Watched {
  /** The peer's support for this node: its epoch, and when it ends on each of this node's clocks. */
  epoch = -1;
  until = Number.NEGATIVE_INFINITY;
  untilWall = Number.NEGATIVE_INFINITY;
  /** The peer's wall clock, less this node's monotonic one. */
  clockOffset = 0;
  load: Load | undefined;
  /** Counted in beats rather than by the clock, so that a stall of this node makes nobody look dead. */
  missedBeats = 0;
  unwantedBeats = 0;
  asking = false;
  /** Rises above that of the other peers whenever it is the first to store what this node sends. */
  rank = 0;
  /** False from a heartbeat that failed until one is answered. It comes sooner than `isAlive`, and is less sure. */
  isReachable = true;

  constructor(readonly peer: Peer) {}

  get awayMs(): number {
    return this.missedBeats * heartbeatMs;
  }

  get isAlive(): boolean {
    return this.load !== undefined && this.awayMs < leaseMs;
  }

  /** Both clocks must agree, since the monotonic one stops while a machine is suspended. */
  supportLeftMs(epoch: number | undefined, now: number, wall: number): number {
    return this.epoch === epoch ? Math.min(this.until - now, this.untilWall - wall) : 0;
  }
}

/** The failure detector. One heartbeat to a peer serves every shard that the two share. */
export class Peers {
  readonly support: Support;
  /** Set by the layer that knows how busy this node is. */
  ownLoad: () => Load = () => ({ state: 'active', zone: undefined, held: 0, led: 0, bucketsHeld: 0, bucketsLed: 0 });
  /** Set by the layer that can find a member's present address from its id. */
  locate: (id: string) => Promise<Peer | undefined> = async () => undefined;
  private readonly watched = new Map<string, Watched>();
  private readonly downListeners: ((peer: Peer) => void)[] = [];
  private beating = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Rpc,
  ) {
    this.support = new Support(runtime);
    rpc.handle(echo, () => undefined);
    rpc.handle(heartbeat, (_, from) => ({
      epoch: this.support.renew(from).epoch,
      wall: runtime.clock.wall(),
      load: this.ownLoad(),
    }));
  }

  /** Heartbeats go on for as long as somebody calls this every few seconds. */
  watch(peer: Peer): Watched {
    let watched = this.watched.get(peer.id);
    if (!watched) {
      watched = new Watched(peer);
      this.watched.set(peer.id, watched);
      this.ask(watched);
      if (!this.beating) this.runtime.tasks.every(heartbeatMs, () => this.beat());
      this.beating = true;
    }
    watched.unwantedBeats = 0;
    return watched;
  }

  /** Called when a watched peer has missed its heartbeats for a whole lease. */
  onDown(listener: (peer: Peer) => void): void {
    this.downListeners.push(listener);
  }

  /** Times one round trip, not counting the making of a link. Nothing if the peer does not answer. */
  async roundTripMs(peer: Peer, timeoutMs?: number): Promise<number | undefined> {
    const { clock } = this.runtime;
    try {
      if (!this.rpc.isLinked(peer)) await this.rpc.call(peer, echo, undefined, timeoutMs);
      const sentAt = clock.now();
      await this.rpc.call(peer, echo, undefined, timeoutMs);
      return clock.now() - sentAt;
    } catch (error) {
      return unanswered(error);
    }
  }

  /** Sends a heartbeat now, unless one is under way. */
  ask(watched: Watched): void {
    if (watched.asking) return;
    watched.asking = true;
    const { clock } = this.runtime;
    const sentAt = clock.now();
    const sentAtWall = clock.wall();
    this.rpc.request(watched.peer, heartbeat, undefined, {
      deadline: sentAt + 3 * leaseMs,
      resolve: (beat) => {
        watched.asking = false;
        watched.isReachable = true;
        watched.missedBeats = 0;
        watched.epoch = beat.epoch;
        watched.until = sentAt + leaseMs * (1 - maxDrift);
        watched.untilWall = sentAtWall + leaseMs * (1 - maxDrift);
        // The peer read its clock at some moment of the round trip, which a stall of this node can stretch to seconds.
        watched.clockOffset = Math.min(Math.max(clock.wall(), beat.wall) - clock.now(), beat.wall - sentAt);
        watched.load = beat.load;
      },
      reject: () => {
        watched.asking = false;
        watched.isReachable = false;
      },
    });
  }

  private beat(): void {
    for (const [id, watched] of this.watched) {
      if (++watched.unwantedBeats > forgetAfterBeats) {
        this.watched.delete(id);
        continue;
      }
      watched.missedBeats++;
      if (watched.awayMs === leaseMs) for (const listener of this.downListeners) listener(watched.peer);
      if (watched.missedBeats % relocateEveryBeats === 0) this.runtime.tasks.spawn(() => this.relocate(id));
      this.ask(watched);
    }
  }

  private async relocate(id: string): Promise<void> {
    const found = await this.locate(id);
    if (found) this.rpc.learn(found);
  }
}
