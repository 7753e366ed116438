import type { Member } from '../node/types.ts';

export const memberColumns = {
  ADDRESS: ({ address }: Member): string => address || '-',
  ZONE: ({ zone }: Member): string => zone ?? '-',
  STATE: ({ state }: Member): string => state,
  PEAK: ({ specialization }: Member): string => specialization?.peak.toFixed(3) ?? '-',
  RANGE: ({ specialization }: Member): string => specialization?.range.toFixed(3) ?? '-',
  LOAD: ({ specialization }: Member): string => specialization?.load.toFixed(2) ?? '-',
};
