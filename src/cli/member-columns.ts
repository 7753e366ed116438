import type { Member } from '../node/types.ts';

export const memberColumns = {
  ADDRESS: ({ address }: Member): string => address || '-',
  ZONE: ({ zone }: Member): string => zone ?? '-',
  STATE: ({ state }: Member): string => state,
};
