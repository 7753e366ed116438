import { fromJson, type LongNumbers } from '../../node/json-form.ts';
import { tooLarge } from '../../records/value-tokens.ts';
import { badInput } from '../exit.ts';
import { maxInputChars } from '../text.ts';
import { markNames, readMarks } from './marks.ts';
import { type Fields, located, type Row, type RowReader } from './row.ts';

type Gap = 'start' | 'lines' | 'listOpened' | 'afterItem' | 'afterComma' | 'listClosed';

/** What may come between rows, and where it leads. `{` starts a row. */
const grammar: Record<Gap, { next: Partial<Record<string, Gap>>; expected: string }> = {
  start: { next: { '{': 'lines', '[': 'listOpened' }, expected: 'an array of objects, or one object a line' },
  lines: { next: { '{': 'lines' }, expected: 'an object' },
  listOpened: { next: { '{': 'afterItem', ']': 'listClosed' }, expected: 'an object' },
  afterItem: { next: { ',': 'afterComma', ']': 'listClosed' }, expected: 'a comma or "]"' },
  afterComma: { next: { '{': 'afterItem' }, expected: 'another object after the comma' },
  listClosed: { next: {}, expected: 'the end of the file' },
};

/** Cuts an array of objects, or a series of them, into the text of each, so that `JSON.parse` never sees more than one. */
class RowCutter {
  private gap: Gap = 'start';
  private depth = 0;
  private quoted = false;
  private escaped = false;
  private unfinished = '';
  private line = 1;
  private rowLine = 1;

  *cut(chunk: string): Generator<[line: number, json: string]> {
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const char = chunk[at] as string;
      if (this.depth === 0) {
        this.between(char);
        start = at;
      } else if (this.closesRow(char)) {
        yield [this.rowLine, this.unfinished + chunk.slice(start, at + 1)];
        this.unfinished = '';
      }
      if (char === '\n') this.line++;
    }
    if (this.depth > 0) this.unfinished += chunk.slice(start);
    if (this.unfinished.length > maxInputChars) throw located(`line ${this.rowLine}`, tooLarge());
  }

  end(): void {
    if (this.depth > 0)
      throw badInput(`line ${this.rowLine}: The object that starts here never ends. Is the file cut off?`);
    if (this.gap !== 'lines' && this.gap !== 'listClosed') throw this.unexpected('the end of the file');
  }

  private between(char: string): void {
    if (' \t\r\n'.includes(char)) return;
    const next = grammar[this.gap].next[char];
    if (!next) throw this.unexpected(JSON.stringify(char));
    this.gap = next;
    this.rowLine = this.line;
    if (char === '{') this.depth = 1;
  }

  private closesRow(char: string): boolean {
    if (this.escaped) this.escaped = false;
    else if (char === '"') this.quoted = !this.quoted;
    else if (this.quoted) {
      if (char === '\n') throw badInput(`line ${this.line}: A JSON string is not closed by the end of its line.`);
      this.escaped = char === '\\';
    } else if (char === '{') this.depth++;
    else if (char === '}') this.depth--;
    return this.depth === 0;
  }

  private unexpected(found: string): Error {
    return badInput(`line ${this.line}: The JSON should have ${grammar[this.gap].expected} here, but has ${found}.`);
  }
}

function asExported(fields: Fields): Row['exported'] {
  const { key, value } = fields;
  const unmarked = Object.keys(fields).filter((name) => !markNames.includes(name));
  return typeof key === 'string' && value !== undefined && unmarked.length === 2
    ? { key, value, ...readMarks(fields) }
    : undefined;
}

/** Reads JSON and JSON Lines alike. `head` is the start of the text. */
export function jsonReader(head: string, longNumbers: LongNumbers | undefined): RowReader {
  // An array is often all on one line.
  const isArray = head.trimStart().startsWith('[');
  const place = (line: number, index: number): string => `line ${line}${isArray ? ` (item ${index + 1})` : ''}`;
  async function* rows(text: AsyncIterable<string>): AsyncGenerator<Row> {
    const cutter = new RowCutter();
    let index = 0;
    for await (const chunk of text) {
      for (const [line, json] of cutter.cut(chunk)) {
        let row: Row;
        try {
          const fields = fromJson(json, longNumbers) as Fields;
          row = { line, fields, exported: asExported(fields) };
        } catch (error) {
          throw located(place(line, index), error);
        }
        index++;
        yield row;
      }
    }
    cutter.end();
  }
  return { rows, place, notes: [] };
}
