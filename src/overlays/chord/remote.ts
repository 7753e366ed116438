import { WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { findSuccessor, type Lookup, type Neighbours, neighbours, type Outcome, type Query } from './messages.ts';

/** Long enough to wait out the eviction of a dead owner. */
const lookupBudgetMs = 8000;
const returnTripMs = 500;

export function newQuery(position: number, without?: string): Query {
  return { position, hops: 0, arrived: false, without, budgetMs: lookupBudgetMs };
}

export function lookupOf(outcome: Outcome): Lookup {
  if (outcome.kind === 'found') return { member: outcome.member, hops: outcome.hops, path: outcome.path };
  throw new WeftnetError('UNAVAILABLE', 'The ring cannot find that position while it repairs itself. Try again.');
}

/** Has a member look a position up. Hops are counted from that member. An empty `path` has them traced. */
export async function findSuccessorVia(
  rpc: Pick<Rpc, 'call'>,
  via: Peer,
  position: number,
  path?: [],
): Promise<Lookup> {
  const query = { ...newQuery(position), path };
  return lookupOf(await rpc.call(via, findSuccessor, query, lookupBudgetMs + returnTripMs).catch(unread));
}

export function neighboursOf(rpc: Pick<Rpc, 'call'>, peer: Peer): Promise<Neighbours> {
  return rpc.call(peer, neighbours, undefined).catch(unread);
}

/** A question changes nothing, so its outcome is never in doubt. */
function unread(error: unknown): never {
  const unknown = error instanceof WeftnetError && error.code === 'OUTCOME_UNKNOWN';
  throw unknown ? new WeftnetError('UNAVAILABLE', error.message, { cause: error }) : error;
}
