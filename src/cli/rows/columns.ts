import type { WeftnetError } from '../../core/errors.ts';
import { badInput } from '../exit.ts';

const fold = (name: string): string => name.normalize('NFKC').toLowerCase().replace(/[\s_]/g, '');

/** The column that the user means: the exact name, or else the only one that differs just in case and spacing. */
function findColumn(columns: readonly string[], wanted: string): string | undefined {
  if (columns.includes(wanted)) return wanted;
  const alike = columns.filter((column) => fold(column) === fold(wanted));
  return alike.length === 1 ? alike[0] : undefined;
}

export type DateForm = 'date' | 'datetime';

export const dateSuffix = /\s*:\s*(date|datetime)$/i;

/** A column's own name wins over a suffix, since some are called things like `dc:date`. */
export function findKeyColumn(
  columns: readonly string[],
  wanted: string,
): { column: string; form?: DateForm } | undefined {
  const named = findColumn(columns, wanted);
  if (named !== undefined) return { column: named };
  const suffix = dateSuffix.exec(wanted);
  const column = suffix ? findColumn(columns, wanted.slice(0, suffix.index)) : undefined;
  return column === undefined ? undefined : { column, form: suffix?.[1]?.toLowerCase() as DateForm };
}

const maxListed = 50;
const maxNameChars = 60;

function listed(columns: readonly string[]): string {
  const names = columns.slice(0, maxListed).map((name) => JSON.stringify(name.slice(0, maxNameChars)));
  return `The columns are: ${names.join(', ') || 'none'}${columns.length > maxListed ? ', and more' : ''}.`;
}

export function unknownColumn(columns: readonly string[], wanted: string): WeftnetError {
  return badInput(`There is no column "${wanted.replace(dateSuffix, '')}". ${listed(columns)}`);
}

export function noKeyColumns(columns: readonly string[]): WeftnetError {
  return badInput(`Say with --key which columns identify a row. ${listed(columns)}`);
}
