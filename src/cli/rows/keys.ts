import { badInput } from '../exit.ts';
import { type DateForm, dateSuffix, findKeyColumn, noKeyColumns, unknownColumn } from './columns.ts';
import { DateColumn } from './date-column.ts';
import type { DateOrder } from './date-spellings.ts';
import type { Fields, Row } from './row.ts';

export interface KeyedRow {
  readonly key: string;
  readonly value: unknown;
  readonly expiresAt?: number;
  readonly isOrdered?: boolean;
  /** Tells apart cells that join to one key, such as "a/b","c" and "a","b/c". Absent where no others could. */
  readonly seams?: string;
}

function textOf(fields: Fields, column: string): string {
  const cell = fields[column] ?? '';
  if (cell instanceof Date) return cell.toISOString();
  if (typeof cell === 'object') throw badInput(`The key column "${column}" must hold text or a number.`);
  // Nobody could guess a key that has invisible spaces around it.
  const text = String(cell).trim();
  if (text === '') throw badInput(`The key column "${column}" is empty. Fill it in, or choose other --key columns.`);
  return text;
}

/** The columns that --key names. */
export class KeyColumns {
  private readonly dates = new Map<string, DateColumn>();

  constructor(
    readonly names: readonly string[],
    private readonly dateOrder: DateOrder | undefined,
  ) {
    if (dateOrder && !this.mayHoldDates) throw badInput('--date-order needs a date in the key, as in --key Day:date.');
  }

  /** If so, `observe` every row and `settle`, before asking for any key. */
  get mayHoldDates(): boolean {
    return this.names.some((name) => dateSuffix.test(name));
  }

  get notes(): string[] {
    return [...this.dates.values()].flatMap((dates) => dates.lostTimes ?? []);
  }

  observe({ fields }: Row, place: string): void {
    for (const { text, dates } of this.cells(fields)) dates?.observe(text, place);
  }

  settle(): void {
    for (const dates of this.dates.values()) dates.settle();
  }

  /** The record for a row: under its key columns joined by `/`, or, with none, as `export` wrote it. */
  keyed({ fields, exported }: Row): KeyedRow {
    if (this.names.length === 0) {
      if (!exported) throw noKeyColumns(Object.keys(fields));
      return exported;
    }
    const cells = this.cells(fields).map(({ text, dates }) => dates?.iso(text) ?? text);
    const ambiguous = cells.length > 1 && cells.some((cell) => cell.includes('/'));
    return {
      key: cells.join('/'),
      value: fields,
      seams: ambiguous ? cells.map((cell) => cell.length).join() : undefined,
    };
  }

  private cells(fields: Fields): { text: string; dates: DateColumn | undefined }[] {
    return this.names.map((wanted) => {
      const found = Object.hasOwn(fields, wanted) ? { column: wanted } : findKeyColumn(Object.keys(fields), wanted);
      if (!found) throw unknownColumn(Object.keys(fields), wanted);
      const { column, form } = found;
      return { text: textOf(fields, column), dates: form && this.datesOf(wanted, column, form) };
    });
  }

  private datesOf(wanted: string, column: string, form: DateForm): DateColumn {
    const dates = this.dates.get(wanted) ?? new DateColumn(column, form, this.dateOrder);
    this.dates.set(wanted, dates);
    return dates;
  }
}
