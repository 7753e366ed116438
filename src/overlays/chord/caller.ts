import { hasCode, unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Clock } from '../../core/ports.ts';
import type { Method } from '../../rpc/messages.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { ping } from './messages.ts';

/** The part of `Rpc` that Chord needs. */
export type RingRpc = Pick<Rpc, 'self' | 'handle' | 'on' | 'call' | 'notify' | 'meet' | 'current' | 'isLinked'>;

/** `unsure` is a peer that is busy or slow, or this node having stalled. */
export type Reply<Answer> = { kind: 'answer'; answer: Answer; from: Peer } | { kind: 'dead' } | { kind: 'unsure' };

/** Longer than `Rpc` takes to give up on a link, on two addresses, or on its relays. */
const verdictWithinMs = 8000;
/** A link that fails this soon was reset rather than silent, which says nothing about the peer. */
const resetWithinMs = 1000;
const spareLinkTimeoutMs = 500;
const rollCallPauseMs = 2000;

export interface Witness {
  alive(peer: Peer): void;
  dead(peer: Peer): void;
}

/** Calls other members, and decides what a failure proves. */
export class Caller {
  private readonly pings = new Map<string, { sentAt: number; reply: Promise<Reply<undefined>> }>();
  private rollCalledAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly clock: Clock,
    private readonly rpc: RingRpc,
    private readonly witness: Witness,
  ) {}

  /** A deadline that passes is no evidence: the peer may be waiting on another, while its link is known to be up. */
  async ask<Body, Answer>(
    peer: Peer,
    method: Method<Body, Answer>,
    body: Body,
    timeoutMs = verdictWithinMs,
  ): Promise<Reply<Answer>> {
    const sentAt = this.clock.now();
    for (let attempt = 1; ; attempt++) {
      try {
        const answer = await this.rpc.call(peer, method, body, timeoutMs);
        this.witness.alive(peer);
        // Calls go by id, so the peer may have answered from another address than the one that was listed.
        return { kind: 'answer', answer, from: this.rpc.current(peer) };
      } catch (error) {
        unanswered(error);
        const waitedMs = this.clock.now() - sentAt;
        if (hasCode(error, 'OVERLOADED', 'CLOSED') || waitedMs >= timeoutMs) return { kind: 'unsure' };
        const linkLost = attempt === 1 && hasCode(error, 'OUTCOME_UNKNOWN');
        if (linkLost && (waitedMs < resetWithinMs || (await this.answersOnSpareLink(peer)))) continue;
        this.witness.dead(peer);
        return { kind: 'dead' };
      }
    }
  }

  /** Callers share one that is under way. */
  ping(peer: Peer): Promise<Reply<undefined>> {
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

  /** `Rpc` opens a relay beside a link that falls silent. */
  private async answersOnSpareLink(peer: Peer): Promise<boolean | undefined> {
    return (
      this.rpc.isLinked(peer) && this.rpc.call(peer, ping, undefined, spareLinkTimeoutMs).then(() => true, unanswered)
    );
  }
}
