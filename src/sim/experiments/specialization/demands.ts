import { pointOf } from '../../../overlays/specialization/profile.ts';
import { placeOf } from '../../../records/layout.ts';
import type { SeededRandom } from '../../world/random.ts';

/** Gives the place that the next read is of. */
export type Demand = (random: SeededRandom, nowMs: number) => string;

const numbered = (name: string, length: number): string[] =>
  Array.from({ length }, (_, index) => placeOf(`${name}/${index}`));

/** In its own order, over and over. */
export function replay(keys: readonly string[]): Demand {
  const places = keys.map((key) => placeOf(key));
  let next = 0;
  return () => places[next++ % places.length] as string;
}

/** The key of rank r is read about 1/r as often as the first. */
export function zipf(keys: number): Demand {
  const places = numbered('zipf', keys);
  return (random) => places[Math.floor((keys + 1) ** random.fraction()) - 1] as string;
}

export function flashCrowd(): Demand {
  const place = placeOf('flash');
  return () => place;
}

/** `size` keys are hot at a time, and `stride` of them give way to new ones every `everyMs`. */
export function movingSpot(size: number, stride: number, everyMs: number): Demand {
  const places = numbered('spot', 1024);
  return (random, nowMs) =>
    places[(Math.floor(nowMs / everyMs) * stride + random.below(size)) % places.length] as string;
}

/** Equally hot keys, which happen to have only four leaders among them. */
export function hotSet(size: number, nodes: number): Demand {
  const leaders = [0, 1, 2, 3].map((quarter) => Math.floor((quarter * nodes) / 4));
  const places = numbered('set', size * nodes)
    .filter((place) => leaders.includes(Math.floor(pointOf(place) * nodes)))
    .slice(0, size);
  return (random) => random.pick(places);
}
