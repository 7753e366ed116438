import { apart, covers, loads, type Specialty } from './profile.ts';

export interface Request {
  readonly point: number;
  readonly isStored: boolean;
  readonly isFromSister: boolean;
}

const ramp = (value: number, from: number, to: number): number =>
  Math.min(1, Math.max(0, (value - from) / (to - from)));

/** The chance that a node answers "busy, but try these". */
export function rejectionChance(node: Specialty, { point, isStored, isFromSister }: Request): number {
  const { load, peak, range } = node;
  // Only the excess is turned away, so that a node under any load still does all that it can.
  if (isStored) return isFromSister || load <= loads.extreme ? 0 : 1 - loads.extreme / load;
  if (load >= loads.extreme) return 1;
  const distance = apart(peak, point);
  const foreignness = covers(node, point) ? distance / range / 2 : 0.5 + distance;
  return ramp(load, loads.light, loads.extreme) * foreignness;
}
