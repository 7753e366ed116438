import { hasCode, unanswered } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Clock } from '../core/ports.ts';
import type { Method } from '../rpc/messages.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { echo } from './peers.ts';

/** `unsure` is a peer that is busy or slow, or this node having stalled. */
export type Verdict<Answer> = { kind: 'answer'; answer: Answer; from: Peer } | { kind: 'dead' } | { kind: 'unsure' };

/** Longer than `Rpc` takes to give up on a link, on two addresses, or on its relays. */
const verdictWithinMs = 8000;
/** A link that fails this soon was reset rather than silent, which says nothing about the peer. */
const resetWithinMs = 1000;
const spareLinkTimeoutMs = 500;

/**
 * Makes a call that is safe to repeat, and decides what its failure proves. A deadline that passes is no evidence:
 * the peer may be waiting on another, while its link is known to be up.
 */
export async function askMember<Body, Answer>(
  clock: Clock,
  rpc: Pick<Rpc, 'call' | 'current' | 'isLinked'>,
  peer: Peer,
  method: Method<Body, Answer>,
  body: Body,
  timeoutMs = verdictWithinMs,
): Promise<Verdict<Answer>> {
  const sentAt = clock.now();
  for (let attempt = 1; ; attempt++) {
    try {
      const answer = await rpc.call(peer, method, body, timeoutMs);
      // Calls go by id, so the peer may have answered from another address than the one that was listed.
      return { kind: 'answer', answer, from: rpc.current(peer) };
    } catch (error) {
      unanswered(error);
      const waitedMs = clock.now() - sentAt;
      if (hasCode(error, 'OVERLOADED', 'CLOSED') || waitedMs >= timeoutMs) return { kind: 'unsure' };
      // A peer that closes one link refuses what was on it, and may well be there on another.
      if (attempt > 1 || !(hasCode(error, 'OUTCOME_UNKNOWN') || rpc.isLinked(peer))) return { kind: 'dead' };
      if (waitedMs < resetWithinMs) continue;
      // `Rpc` opens a relay beside a link that falls silent.
      const probe = rpc.isLinked(peer) && rpc.call(peer, echo, undefined, spareLinkTimeoutMs);
      if (!probe || !(await probe.then(() => true, unanswered))) return { kind: 'dead' };
    }
  }
}
