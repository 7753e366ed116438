import { apart } from './profile.ts';

/** Puts cached keys in the order in which a full store gives them up. Equals keep their order. */
export function furthestFirst<T>(peak: number, cached: readonly T[], pointOf: (item: T) => number): T[] {
  return cached.toSorted((a, b) => apart(peak, pointOf(b)) - apart(peak, pointOf(a)));
}
