// What the data folder and the backup in `1/` hold.
import { rows } from '../ordered/support.ts';

export const users = [
  ['ada', { born: new Date('1815-12-10'), tags: ['é', '🧵'], photo: Uint8Array.of(0, 255), none: null, zero: -0 }],
  ['a/b \0', 'text'],
  ['numbers', [1, -1.5, 2 ** 53 - 1, true]],
];
/** Enough for several buckets. */
export const news = rows(0, 120);
export const files = [Buffer.from('the bytes of a file'), Buffer.alloc(0)];
export const fence = 7;
export const centuryMs = 100 * 365 * 86_400_000;
