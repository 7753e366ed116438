import { badInput } from '../exit.ts';
import { findColumn, noKeyColumns, unknownColumn } from './columns.ts';
import type { Fields, Row } from './row.ts';

export interface KeyedRow {
  readonly key: string;
  readonly value: unknown;
  /** Tells apart cells that join to one key, such as "a/b","c" and "a","b/c". Absent where no others could. */
  readonly seams?: string;
}

function keyCell(fields: Fields, wanted: string): string {
  const column = Object.hasOwn(fields, wanted) ? wanted : findColumn(Object.keys(fields), wanted);
  if (column === undefined) throw unknownColumn(Object.keys(fields), wanted);
  const cell = fields[column] ?? '';
  if (cell instanceof Date) return cell.toISOString();
  if (typeof cell === 'object') throw badInput(`The key column "${column}" must hold text or a number.`);
  // Nobody could guess a key that has invisible spaces around it.
  const text = String(cell).trim();
  if (text === '') throw badInput(`The key column "${column}" is empty. Fill it in, or choose other --key columns.`);
  return text;
}

/** The record for a row: under its key columns joined by `/`, or, with none, as `export` wrote it. */
export function keyed({ fields, exported }: Row, keys: readonly string[]): KeyedRow {
  if (keys.length === 0) {
    if (!exported) throw noKeyColumns(Object.keys(fields));
    return exported;
  }
  const cells = keys.map((wanted) => keyCell(fields, wanted));
  const ambiguous = cells.length > 1 && cells.some((cell) => cell.includes('/'));
  return {
    key: cells.join('/'),
    value: fields,
    seams: ambiguous ? cells.map((cell) => cell.length).join() : undefined,
  };
}
