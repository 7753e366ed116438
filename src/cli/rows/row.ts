import { WeftnetError } from '../../core/errors.ts';

export type Fields = Record<string, unknown>;

export interface Exported {
  readonly key: string;
  readonly value: unknown;
  /** Milliseconds since 1970. */
  readonly expiresAt: number | undefined;
  readonly isOrdered: boolean;
}

/** One row of a table, or one object of a JSON file. */
export interface Row {
  /** Where it starts, counting from 1. */
  readonly line: number;
  readonly fields: Fields;
  /** The record that the row stands for, if `export` could have written it. */
  readonly exported?: Exported;
}

/** A file's rows, which can be read again and again. */
export interface RowReader {
  /** Takes the file's text in pieces. */
  rows(text: AsyncIterable<string>): AsyncIterable<Row>;
  /** Words the position of the row with this line and index. */
  place(line: number, index: number): string;
  /** What the reader made of the file that the user may not expect. */
  readonly notes: readonly string[];
}

/** The same error, saying where in the file it arose. */
export function located(place: string, error: unknown): unknown {
  return error instanceof WeftnetError ? new WeftnetError(error.code, `${place}: ${error.message}`) : error;
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
