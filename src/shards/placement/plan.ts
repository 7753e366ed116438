import type { Peer } from '../../core/ids.ts';
import type { Load } from '../../peers/load.ts';
import { leaseMs } from '../../peers/support.ts';
import type { Tuning } from '../tuning.ts';

export interface Candidate {
  readonly peer: Peer;
  readonly load: Load;
}

/** A member of a shard, as its leader sees it. */
export interface Seat {
  readonly peer: Peer;
  /** Nothing until it has answered. */
  readonly load: Load | undefined;
  readonly awayMs: number;
  readonly isCaughtUp: boolean;
  /** It is away, and an operator has said that it will not return. */
  readonly isForgotten?: boolean;
}

export interface Situation {
  readonly leader: Seat & Candidate;
  /** The leader among them. */
  readonly voters: readonly Seat[];
  readonly learners: readonly Seat[];
  readonly outgoing: string;
  readonly share: number;
}

/** A step for balance alone is dropped if the two nodes' latest loads no longer call for it. */
export type Step =
  | { readonly kind: 'wait' }
  | { readonly kind: 'promote' | 'remove'; readonly peer: Peer }
  | { readonly kind: 'handOver'; readonly peer: Peer; readonly forBalance: boolean }
  | { readonly kind: 'add'; readonly peer: Peer; readonly replaces: Peer | undefined; readonly forBalance: boolean };

/** Outweighs any load, also one that is a count of buckets. */
const decisive = 2 ** 24;

const wait: Step = { kind: 'wait' };
const isAway = (seat: Seat): boolean => seat.awayMs >= leaseMs;
const isActive = (seat: Seat): seat is Seat & Candidate => !isAway(seat) && seat.load?.state === 'active';
const isDraining = (seat: Seat): boolean => seat.isForgotten || seat.load?.state === 'draining';

/** The least difference between two loads that is worth a move. Without it, a shard would go back and forth. */
export function margin(share: number, higherLoad: number): number {
  return Math.max(1.5 * share, 0.04 * higherLoad);
}

/** The step that finishes a change, or takes leadership off a node that is leaving. It needs no look at the ring. */
export function nextOwnStep(situation: Situation, tuning: Tuning): Step | undefined {
  const { leader, voters, learners } = situation;
  const heir = heirIn(situation);
  const isUnfit = leader.load.state !== 'active' || !leader.isCaughtUp;
  if (isUnfit && heir) return { kind: 'handOver', peer: heir.peer, forBalance: false };
  if (leader.load.state === 'closing') return voters.some(isActive) ? wait : undefined;

  const [learner] = learners;
  if (learner) {
    if (isAway(learner) || (learner.load && !isActive(learner))) return { kind: 'remove', peer: learner.peer };
    return learner.isCaughtUp ? { kind: 'promote', peer: learner.peer } : wait;
  }

  const outgoing = voters.find(({ peer }) => peer.id === situation.outgoing);
  if (voters.length <= tuning.replicas) return undefined;
  const surplus = voters.find(isAway) ?? voters.find(isDraining) ?? outgoing ?? leastWanted(voters);
  if (surplus !== leader) return { kind: 'remove', peer: surplus.peer };
  return heir ? { kind: 'handOver', peer: heir.peer, forBalance: false } : wait;
}

/** Whether the shard lacks a copy, or soon will. */
export function needsRepair({ voters }: Situation, tuning: Tuning): boolean {
  return voters.length < tuning.replicas || voters.some((seat) => isLost(seat, tuning));
}

/** The step that starts a change, given the active nodes near the shard. */
export function nextMove(situation: Situation, nearby: readonly Candidate[], tuning: Tuning): Step | undefined {
  const { leader, voters, share } = situation;
  const candidates = nearby
    .filter(({ peer }) => !voters.some((seat) => seat.peer.id === peer.id))
    .sort((a, b) => a.load.held - b.load.held);

  if (needsRepair(situation, tuning)) {
    const lost = voters.filter((seat) => isLost(seat, tuning)).sort((a, b) => b.awayMs - a.awayMs);
    const staying = voters.filter((seat) => !lost.includes(seat));
    const target = candidates.find((one) => addsZone(one, staying)) ?? candidates[0];
    if (target) return { kind: 'add', peer: target.peer, replaces: lost[0]?.peer, forBalance: false };
    // The mesh is shrinking below the number of copies. A voter that is merely dead stays, in case it returns.
    const leaver = lost.some(isDraining) ? lost.find((seat) => seat !== leader) : undefined;
    const remaining = voters.filter((seat) => seat !== leaver);
    const keepsMajority = 2 * remaining.filter((seat) => seat.isCaughtUp).length > remaining.length;
    if (leaver && keepsMajority) return { kind: 'remove', peer: leaver.peer };
  } else if (voters.every(isActive)) {
    const crowded = leastWanted(voters);
    const fresh = sharesZone(crowded, voters) ? candidates.find((one) => addsZone(one, voters)) : undefined;
    if (fresh) return { kind: 'add', peer: fresh.peer, replaces: crowded.peer, forBalance: false };

    for (const source of voters.toSorted((a, b) => b.load.held - a.load.held)) {
      const others = voters.filter((seat) => seat !== source);
      const target = candidates.find((one) => !addsZone(source, others) || addsZone(one, others));
      if (target && source.load.held - target.load.held > margin(share, source.load.held)) {
        return { kind: 'add', peer: target.peer, replaces: source.peer, forBalance: true };
      }
    }
  }

  const heir = heirIn(situation);
  const isUneven = heir && leader.load.led - heir.load.led > margin(share, leader.load.led);
  return isUneven ? { kind: 'handOver', peer: heir.peer, forBalance: true } : undefined;
}

function isLost(seat: Seat, tuning: Tuning): boolean {
  return seat.awayMs >= tuning.replaceAfterMs || isDraining(seat);
}

function heirIn({ leader, voters, outgoing }: Situation): Candidate | undefined {
  const fit = voters.filter((seat) => seat !== leader && seat.isCaughtUp).filter(isActive);
  const rank = ({ peer, load }: Candidate): number => load.led + (peer.id === outgoing ? decisive : 0);
  return fit.sort((a, b) => rank(a) - rank(b))[0];
}

/** Nodes that name no zone count as one zone. */
function addsZone(node: Pick<Seat, 'load'>, seats: readonly Seat[]): boolean {
  return seats.every((seat) => seat.load?.zone !== node.load?.zone);
}

function sharesZone(seat: Seat, seats: readonly Seat[]): boolean {
  const others = seats.filter((other) => other !== seat);
  return !addsZone(seat, others);
}

function leastWanted(voters: readonly Seat[]): Seat {
  const rank = (seat: Seat): number => (seat.load?.held ?? 0) + (sharesZone(seat, voters) ? decisive : 0);
  return voters.reduce((worst, seat) => (rank(seat) > rank(worst) ? seat : worst));
}
