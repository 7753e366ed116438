import { pipeline } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import type { LongNumbers } from '../../node/json-form.ts';
import { tooLarge } from '../../records/value-tokens.ts';
import { badInput } from '../exit.ts';
import { counted } from '../output.ts';
import { maxInputChars } from '../text.ts';
import { located, type Row, type RowReader } from './row.ts';
import { keyColumn, recordOfCells } from './table-form.ts';
import { findHeader, type Header } from './table-header.ts';

function explained(error: unknown): unknown {
  if (!(error instanceof CsvError)) return error;
  if (error.code === 'CSV_MAX_RECORD_SIZE') return tooLarge();
  return badInput('A quote in this row is not closed. Put the whole cell in quotes, and double each quote inside it.');
}

const lineBreaksIn = (cell: string): number => cell.match(/\r\n?|\n/g)?.length ?? 0;

async function* cellsOf(
  text: AsyncIterable<string>,
  dialect: Options,
): AsyncGenerator<[line: number, cells: string[]]> {
  // Counted here because the parser counts a CRLF inside quotes as two lines.
  let nextLine = 1;
  const numbered = ({ record, raw }: { record: string[]; raw: string }): [number, string[]] => {
    const breaks = record.reduce((sum, cell) => sum + lineBreaksIn(cell), 0);
    // A stray quote, as in 5" disk, is harmless within a line. Across lines it would swallow the rows between.
    if (breaks > 0) parseAll(raw, { ...dialect, relax_quotes: false });
    const line = nextLine;
    nextLine += 1 + breaks;
    return [line, record];
  };
  const parser = parse({
    ...dialect,
    raw: true,
    max_record_size: maxInputChars,
    on_record: numbered,
  } as unknown as Options);
  try {
    // The pipeline passes a failure of the text on to the parser.
    yield* pipeline(text, parser, () => {});
  } catch (error) {
    throw error instanceof CsvError ? located(`line ${nextLine}`, explained(error)) : error;
  }
}

function columnsOf({ names }: Header): string[] {
  const columns = names.map((name, index) => name || `column${index + 1}`);
  const repeated = columns.find((name, index) => columns.indexOf(name) !== index);
  if (repeated !== undefined) throw badInput(`Two columns are called "${repeated}". Rename one.`);
  return columns;
}

/** Reads CSV and TSV alike. `head` is the start of the text. */
export function tableReader(head: string, keys: readonly string[], longNumbers: LongNumbers | undefined): RowReader {
  const header = findHeader(head, keys);
  const columns = columnsOf(header);
  const isExport = columns[0] === keyColumn;
  // An exported key may be nothing but spaces.
  const isBlank = (cell: string): boolean => (isExport ? cell : cell.trim()) === '';
  const place = (line: number): string => `line ${line}`;

  function rowOf(line: number, cells: string[]): Row {
    if (cells.length < columns.length || cells.slice(columns.length).some((cell) => !isBlank(cell))) {
      const advice =
        cells.length > columns.length
          ? 'Put quotes around a cell that holds the separator.'
          : 'Complete it or remove it.';
      throw badInput(`This row has ${counted(cells.length, 'cell')}, but the header has ${columns.length}. ${advice}`);
    }
    if (isExport) return { line, ...recordOfCells(columns, cells, longNumbers) };
    // Unlike assignment, `fromEntries` keeps a column called __proto__ as data.
    return { line, fields: Object.fromEntries(columns.map((column, index) => [column, cells[index]])) };
  }

  async function* rows(text: AsyncIterable<string>): AsyncGenerator<Row> {
    let index = 0;
    for await (const [line, cells] of cellsOf(text, header.dialect)) {
      if (index++ <= header.index || cells.every(isBlank)) continue;
      try {
        yield rowOf(line, cells);
      } catch (error) {
        throw located(place(line), error);
      }
    }
  }

  return {
    rows,
    place,
    notes: header.titled ? [`Skipped the text above the header, which is row ${header.index + 1}.`] : [],
  };
}
