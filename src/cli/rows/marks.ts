// What an export says of a record besides its key and value. Every row has its own marks, so that they hold for any
// part of a file. They are text, and so the same in JSON and in a table.
import { requiredTtl } from '../../records/arguments.ts';
import type { Kind } from '../../records/layout.ts';
import { badInput } from '../exit.ts';
import type { Exported, Fields } from './row.ts';

export const markNames: readonly string[] = ['$expiresAt', '$kind'];

export type Marks = Record<string, string>;

export function marksOf(expiresAt: number | undefined, kind: Kind): Marks {
  return {
    ...(expiresAt !== undefined && { $expiresAt: new Date(expiresAt).toISOString() }),
    ...(kind === 'ordered' && { $kind: kind }),
  };
}

function expiryOf(mark: unknown): number {
  const expiresAt = Date.parse(String(mark));
  // `Date.parse` alone would guess at other spellings, in this machine's time zone.
  if (new Date(expiresAt).toJSON() !== mark || mark === null)
    throw badInput('$expiresAt must be a time such as 2030-01-31T12:00:00.000Z.');
  requiredTtl(Math.max(1, expiresAt - Date.now()));
  return expiresAt;
}

/** An empty cell is no mark. */
export function readMarks({ $expiresAt = '', $kind = '' }: Fields): Pick<Exported, 'expiresAt' | 'isOrdered'> {
  if ($kind !== '' && $kind !== 'ordered') throw badInput('$kind must be "ordered", or be left out.');
  return { expiresAt: $expiresAt === '' ? undefined : expiryOf($expiresAt), isOrdered: $kind === 'ordered' };
}
