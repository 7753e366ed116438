import { randomBytes } from 'node:crypto';
import type { Random } from '../core/ports.ts';

export const realRandom: Random = {
  fraction: () => Math.random(),
  hex: (digits) =>
    randomBytes(Math.ceil(digits / 2))
      .toString('hex')
      .slice(0, digits),
};
