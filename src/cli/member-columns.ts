import type { Member } from '../node/types.ts';

export const memberColumns = {
  ADDRESS: ({ address }: Member): string => address || '-',
  ZONE: ({ zone }: Member): string => zone ?? '-',
  STATE: ({ state }: Member): string => state,
  PEAK: ({ specialization }: Member): string => specialization?.peak.toFixed(3) ?? '-',
  RANGE: ({ specialization }: Member): string => specialization?.range.toFixed(3) ?? '-',
  LOAD: ({ specialization }: Member): string => specialization?.load.toFixed(2) ?? '-',
};

/** For standard error, so that a script can still cut the table into fields. */
export function legendFor(members: readonly Member[]): string {
  return [
    '',
    'A node serves copies of popular keys in a RANGE of the key space (1 is all of it) around its PEAK.',
    'A LOAD of 1 is all that it can do.',
    ...(members.some(({ state }) => state === 'stand-in')
      ? ["A stand-in is a dead local worker's subfolder, which another worker runs for now. The two stop together."]
      : []),
  ].join('\n');
}
