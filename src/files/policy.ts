import { hashKey } from '../core/ids.ts';
import { pointOf, type Specialty } from '../overlays/specialization/profile.ts';
import { furthestFirst } from '../overlays/specialization/pruning.ts';
import { type Fit, fits } from './messages.ts';
import type { FileHolder } from './types.ts';

export const defaultCopies = 3;

/** A node that could have one of a file's pinned copies. */
export interface Candidate extends FileHolder {
  /** It is on the file's record already. */
  readonly isListed: boolean;
  readonly hasWholeCopy: boolean;
  readonly fit: Fit;
}

/**
 * Decides where a file's pinned copies belong: in as many zones as possible, then where they are already, then on
 * specialists, then by a hash. Nodes that repair one file at once therefore choose alike.
 */
export function chooseHolders(fileId: string, copies: number, candidates: readonly Candidate[]): Candidate[] {
  const rank = ({ id, isListed, hasWholeCopy, fit }: Candidate): string =>
    `${+!isListed}${+!hasWholeCopy}${fits.indexOf(fit)}${hashKey(fileId + id)}`;
  const left = candidates.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
  const chosen: Candidate[] = [];
  while (chosen.length < copies && left.length > 0) {
    const crowding = left.map(({ zone }) => chosen.filter((holder) => holder.zone === zone).length);
    chosen.push(...left.splice(crowding.indexOf(Math.min(...crowding)), 1));
  }
  return chosen;
}

/** Whether other nodes could not improve on these holders. */
export function isWellSpread(holders: readonly FileHolder[], copies: number): boolean {
  const zones = new Set(holders.map(({ zone }) => zone));
  return holders.length >= copies && (zones.size >= copies || holders.every(({ zone }) => zone === undefined));
}

/** The order of eviction: for a specialist the furthest from its peak first, and otherwise the longest unused. */
export function evictionOrder<Cached extends { readonly id: string; readonly usedAt: number }>(
  cached: readonly Cached[],
  { peak, range }: Specialty,
): Cached[] {
  if (range < 1) return furthestFirst(peak, cached, ({ id }) => pointOf(id));
  return cached.toSorted((a, b) => (a.usedAt < b.usedAt ? -1 : Number(a.usedAt > b.usedAt)));
}
