import type { Peer } from '../../core/ids.ts';
import { isVoter, majorityOf, reaches } from '../raft/entries.ts';
import type { Remnant, Trace } from './protocol.ts';

export interface Survivor {
  readonly peer: Peer;
  readonly remnants: readonly Remnant[];
  /** Of the shards that nobody serves. */
  readonly traces: readonly Trace[];
}

export interface Copy extends Remnant {
  readonly holder: Peer;
}

/** What is left of one shard. */
export interface Group {
  /** `unsettled` is between leaders, or has a leader whose lease is about to end. It will soon be one of the others. */
  readonly standing: 'living' | 'lost' | 'unsettled';
  /** The leader's, or else the most up to date. */
  readonly best: Copy;
  readonly copies: Copy[];
  /** Whether `best` has entries that are not applied, and that no later term is known to have replaced. */
  readonly hasTail: boolean;
}

/** A shard is lost only if nobody serves it and, by Raft's own rules, no survivor could win its election. */
export function groupsOf(survivors: readonly Survivor[]): Group[] {
  const byShard = new Map<number, { copies: Copy[]; traces: Map<string, Trace> }>();
  for (const { peer, remnants } of survivors) {
    for (const remnant of remnants) {
      const group = byShard.get(remnant.shard) ?? { copies: [] as Copy[], traces: new Map() };
      byShard.set(remnant.shard, group);
      group.copies.push({ ...remnant, holder: peer });
    }
  }
  for (const { peer, traces } of survivors) for (const one of traces) byShard.get(one.shard)?.traces.set(peer.id, one);
  const present = new Set(survivors.map(({ peer }) => peer.id));

  return [...byShard.values()].flatMap(({ copies, traces }): Group | [] => {
    const known = [...traces.values()];
    if (known.some(({ isRetired }) => isRetired)) return [];
    const canWin = ({ config, last, holder }: Copy): boolean => {
      const grants = ({ id }: Peer): boolean =>
        present.has(id) && (id === holder.id || reaches(last, traces.get(id)?.last ?? last));
      return isVoter(config, holder.id) && config.voters.filter(grants).length >= majorityOf(config);
    };
    const leader = copies.find(({ isServing }) => isServing);
    if (leader) return { standing: canWin(leader) ? 'living' : 'unsettled', best: leader, copies, hasTail: false };
    const best = copies.reduce((one, other) => (isAhead(other, one) ? other : one));
    const hasTail = best.commit < best.last.index && known.every(({ last }) => last.term <= best.last.term);
    return { standing: copies.some(canWin) ? 'unsettled' : 'lost', best, copies, hasTail };
  });
}

function isAhead(one: Copy, other: Copy): boolean {
  return reaches(one.last, other.last) && (!reaches(other.last, one.last) || one.commit > other.commit);
}
