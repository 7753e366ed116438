import type { Peer } from '../../core/ids.ts';
import type { Clock } from '../../core/ports.ts';
import { askMember, type Verdict } from '../../peers/verdict.ts';
import type { Method } from '../../rpc/messages.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { ping } from './messages.ts';

/** The part of `Rpc` that Chord needs. */
export type RingRpc = Pick<Rpc, 'self' | 'handle' | 'on' | 'call' | 'notify' | 'meet' | 'current' | 'isLinked'>;

const rollCallPauseMs = 2000;

export interface Witness {
  alive(peer: Peer): void;
  dead(peer: Peer): void;
}

/** Calls other members, and reports what each call proves. */
export class Caller {
  private readonly pings = new Map<string, { sentAt: number; reply: Promise<Verdict<undefined>> }>();
  private rollCalledAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly clock: Clock,
    private readonly rpc: RingRpc,
    private readonly witness: Witness,
  ) {}

  async ask<Body, Answer>(
    peer: Peer,
    method: Method<Body, Answer>,
    body: Body,
    timeoutMs?: number,
  ): Promise<Verdict<Answer>> {
    const reply = await askMember(this.clock, this.rpc, peer, method, body, timeoutMs);
    if (reply.kind === 'answer') this.witness.alive(peer);
    else if (reply.kind === 'dead') this.witness.dead(peer);
    return reply;
  }

  /** Callers share one that is under way. */
  ping(peer: Peer): Promise<Verdict<undefined>> {
    const earlier = this.pings.get(peer.id);
    if (earlier) return earlier.reply;
    const reply = this.ask(peer, ping, undefined).finally(() => this.pings.delete(peer.id));
    this.pings.set(peer.id, { sentAt: this.clock.now(), reply });
    return reply;
  }

  /** Nodes often die together, and finding that out one by one would take a timeout each. */
  async rollCall(peers: readonly Peer[]): Promise<void> {
    if (this.clock.now() < this.rollCalledAt + rollCallPauseMs) return;
    this.rollCalledAt = this.clock.now();
    await Promise.all(peers.map((peer) => this.ping(peer)));
  }

  /** How long a ping has gone unanswered. */
  silentMs(peer: Peer): number {
    const sentAt = this.pings.get(peer.id)?.sentAt;
    return sentAt === undefined ? 0 : this.clock.now() - sentAt;
  }
}
