import { stringify } from 'csv-stringify/sync';
import { toJson } from '../../node/json-form.ts';
import type { Marks } from './marks.ts';
import { TableLayout } from './table-form.ts';

export type Scan = () => AsyncIterable<{ key: string; value: unknown; marks: Marks }>;

async function* jsonLines(scan: Scan): AsyncGenerator<string> {
  for await (const { key, value, marks } of scan()) yield `${toJson({ key, value, ...marks })}\n`;
}

async function* jsonArray(scan: Scan): AsyncGenerator<string> {
  let separator = '';
  yield '[';
  for await (const { key, value, marks } of scan()) {
    yield `${separator}\n${toJson({ key, value, ...marks })}`;
    separator = ',';
  }
  yield '\n]\n';
}

/** Scans twice, since the header must name every column before the first row. */
async function* table(scan: Scan, delimiter: string): AsyncGenerator<string> {
  // A spreadsheet set to another separator would otherwise start a new cell, and maybe a formula, in mid-text.
  const options = { delimiter, quoted_match: /[,;|\t\r\n]|^\s/ };
  const layout = new TableLayout();
  for await (const { value, marks } of scan()) layout.add(value, marks);
  yield stringify([layout.header()], options);
  for await (const { key, value, marks } of scan()) yield stringify([layout.cells(key, value, marks)], options);
}

export const exportFormats = {
  jsonl: jsonLines,
  json: jsonArray,
  csv: (scan: Scan): AsyncGenerator<string> => table(scan, ','),
  tsv: (scan: Scan): AsyncGenerator<string> => table(scan, '\t'),
};
