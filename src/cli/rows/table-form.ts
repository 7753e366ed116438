// How records of any shape become a table and come back the same. The first column, `$key`, marks such a table.
// Each property of an object has a column, and any other value goes in `$value`. A column that holds anything but
// text, or that some record lacks, is called `name:json`, and its empty cells mean "absent". Marks have the last columns.
import { WeftnetError } from '../../core/errors.ts';
import { fromJson, type LongNumbers, toJson } from '../../node/json-form.ts';
import { badInput } from '../exit.ts';
import { type Marks, markNames, readMarks } from './marks.ts';
import { type Fields, isFields, type Row } from './row.ts';

export const keyColumn = '$key';
const valueColumn = '$value';
const jsonSuffix = ':json';
const maxColumns = 1000;

// A spreadsheet runs a cell that starts like this, and shows it as text behind a quote mark. Text that already has
// such marks gains one more, so that removing one is always right. A plain negative number is no formula.
const formula = /^'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
const negativeNumber = /^-\d+(\.\d+)?$/;
const guarded = (cell: string): string => (formula.test(cell) && !negativeNumber.test(cell) ? `'${cell}` : cell);
const unguarded = (cell: string): string => (cell.startsWith("'") && formula.test(cell) ? cell.slice(1) : cell);

const isText = (value: unknown): value is string => typeof value === 'string' && value.isWellFormed();
const canHeadColumn = (name: string): boolean =>
  name !== '' && name === name.trim() && !name.startsWith('$') && !name.endsWith(jsonSuffix) && isText(name);

function entriesOf(value: unknown): [name: string, value: unknown][] {
  return isFields(value) && Object.keys(value).every(canHeadColumn) ? Object.entries(value) : [[valueColumn, value]];
}

/** The columns that a store's records need. */
export class TableLayout {
  private readonly textCells = new Map<string, number>();
  private readonly marks = new Set<string>();
  private records = 0;

  add(value: unknown, marks: Marks): void {
    this.records++;
    for (const name in marks) this.marks.add(name);
    for (const [name, cell] of entriesOf(value)) {
      this.textCells.set(name, (this.textCells.get(name) ?? 0) + Number(isText(cell)));
    }
    if (this.textCells.size > maxColumns) {
      throw badInput(`These records would need more than ${maxColumns} columns. Use --format jsonl.`);
    }
  }

  header(): string[] {
    const names = [...this.textCells.keys()].map((name) => (this.holdsText(name) ? name : name + jsonSuffix));
    return [keyColumn, ...names, ...this.marks].map(guarded);
  }

  cells(key: string, value: unknown, marks: Marks): string[] {
    const unplaced = new Map(entriesOf(value));
    const cells = [...this.textCells.keys()].map((name) => {
      const cell = unplaced.get(name);
      unplaced.delete(name);
      if (!this.holdsText(name)) return cell === undefined ? '' : toJson(cell);
      if (isText(cell)) return cell;
      throw misfit(key);
    });
    if (unplaced.size > 0 || Object.keys(marks).some((name) => !this.marks.has(name))) throw misfit(key);
    return [key, ...cells, ...[...this.marks].map((name) => marks[name] ?? '')].map(guarded);
  }

  private holdsText(name: string): boolean {
    return this.textCells.get(name) === this.records;
  }
}

function misfit(key: string): WeftnetError {
  const advice = 'Export again, or use --format jsonl, which needs no columns.';
  return new WeftnetError('CONFLICT', `"${key}" changed during the export and no longer fits its columns. ${advice}`);
}

export function recordOfCells(
  columns: readonly string[],
  cells: readonly string[],
  longNumbers: LongNumbers | undefined,
): Omit<Row, 'line'> {
  const all = columns.slice(1).flatMap((heading, index): [string, unknown][] => {
    const name = unguarded(heading);
    const cell = unguarded(cells[index + 1] as string);
    if (!name.endsWith(jsonSuffix)) return [[name, cell]];
    return cell === '' ? [] : [[name.slice(0, -jsonSuffix.length), fromJson(cell, longNumbers)]];
  });
  const entries = all.filter(([name]) => !markNames.includes(name));
  const marks = readMarks(Object.fromEntries(all.filter(([name]) => markNames.includes(name))));
  const fields: Fields = Object.fromEntries(entries);
  const isWhole = Object.hasOwn(fields, valueColumn);
  if (isWhole && entries.length > 1) throw badInput(`A row with a ${valueColumn} must leave its other columns empty.`);
  const value = isWhole ? fields[valueColumn] : fields;
  return { fields, exported: { key: unguarded(cells[0] as string), value, ...marks } };
}
