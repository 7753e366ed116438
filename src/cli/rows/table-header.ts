import { type Options, parse } from 'csv-parse/sync';
import { badInput } from '../exit.ts';
import { findKeyColumn, noKeyColumns, unknownColumn } from './columns.ts';
import { keyColumn } from './table-form.ts';

export interface Header {
  readonly dialect: Options;
  /** How many rows, empty ones too, lie above it. */
  readonly index: number;
  readonly names: readonly string[];
  /** Whether there is text above it. */
  readonly titled: boolean;
}

const delimiters = [',', '\t', ';', '|'];
const rowsSearched = 100;

/** A title is narrower than its table, so only a row wider than all above it can be the header. */
function candidates(head: string, delimiter: string): Header[] {
  const dialect = { delimiter, record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true, relax_quotes: true };
  const found: Header[] = [];
  let widest = 0;
  // The sample may end inside a quoted cell.
  for (const [index, cells] of parse(head, { ...dialect, to: rowsSearched, skip_records_with_error: true }).entries()) {
    const width = cells.filter((cell) => cell.trim() !== '').length;
    if (width <= widest) continue;
    // Spaces are data, unless the header shows that the file puts one after each separator.
    const ltrim = cells.length > 1 && cells.slice(1).every((cell) => cell.startsWith(' '));
    const names = cells.map((cell) => (ltrim ? cell.trim().replace(/^"(.*)"$/, '$1') : cell.trim()));
    while (names.at(-1) === '') names.pop();
    found.push({ dialect: { ...dialect, ltrim }, index, names, titled: widest > 0 });
    widest = width;
  }
  return found;
}

const widestOf = (headers: Header[]): Header | undefined =>
  headers.toSorted((a, b) => b.names.length - a.names.length)[0];

/** Finds the separator and the header together: they are the ones that make the key columns appear. */
export function findHeader(head: string, keys: readonly string[]): Header {
  const byDelimiter = delimiters.map((delimiter) => candidates(head, delimiter));
  const missing = ({ names }: Header): string | undefined =>
    keys.find((key) => findKeyColumn(names, key) === undefined);
  const fits = (header: Header): boolean => (keys.length > 0 ? !missing(header) : header.names[0] === keyColumn);
  const header = widestOf(byDelimiter.flatMap((headers) => headers.find(fits) ?? []));
  if (header) return header;
  const likeliest = widestOf(byDelimiter.flat());
  if (!likeliest) throw badInput('There is no header row. The first row must name the columns.');
  const key = missing(likeliest);
  throw key === undefined ? noKeyColumns(likeliest.names) : unknownColumn(likeliest.names, key);
}
