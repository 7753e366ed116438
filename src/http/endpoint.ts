import type { WaitOptions } from '../core/wait-options.ts';
import { invalid } from '../node/option-rules.ts';
import type { Exchange } from './exchange.ts';
import type { SchemaName } from './schemas.ts';

/** A query parameter, which both reads itself and describes itself. */
export interface Parameter<T = unknown> {
  readonly description: string;
  readonly schema: object;
  /** Completes "It must be". */
  readonly wanted: string;
  read(text: string): T | undefined;
}

export function text(description: string): Parameter<string> {
  return { description, schema: { type: 'string' }, wanted: 'text', read: (given) => given };
}

const truths = new Map([
  ['', true],
  ['true', true],
  ['1', true],
  ['false', false],
  ['0', false],
]);

export function flag(description: string): Parameter<boolean> {
  return {
    description,
    schema: { type: 'boolean' },
    wanted: 'true, false or empty',
    read: (given) => truths.get(given),
  };
}

export function count(description: string): Parameter<number> {
  const read = (given: string): number | undefined => (/^\d{1,15}$/.test(given) ? Number(given) : undefined);
  return { description, schema: { type: 'integer', minimum: 0 }, wanted: 'a whole number', read };
}

export function choice<const T extends string>(values: readonly T[], description: string): Parameter<T> {
  const read = (given: string): T | undefined => values.find((value) => value === given);
  return { description, schema: { type: 'string', enum: values }, wanted: `one of ${values.join(', ')}`, read };
}

export const timeoutMs = count('How long to wait without progress. Default 10,000.');

export function waitOf({ signal }: Exchange, query: { timeoutMs?: number }): WaitOptions {
  return { signal, timeoutMs: query.timeoutMs };
}

/** The schema for each media type. */
export type Content = Record<string, SchemaName>;

type Parameters = Record<string, Parameter>;
type QueryOf<P extends Parameters> = { [Name in keyof P]?: P[Name] extends Parameter<infer T> ? T : never };
type NamesIn<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | NamesIn<Rest> : never;

/** The routes and the OpenAPI description are both made from these, so that they cannot differ. */
export interface Endpoint<Path extends string = string, P extends Parameters = Parameters> {
  readonly id: string;
  readonly method: 'get' | 'put' | 'post' | 'delete';
  readonly path: Path;
  readonly summary: string;
  readonly isPublic?: boolean;
  /** Without this, any query is ignored. */
  readonly query?: P;
  /** What each request header does. */
  readonly headers?: Record<string, string>;
  readonly body?: Content;
  readonly answers: Record<number, [description: string, content?: Content]>;
  handle(exchange: Exchange, path: Record<NamesIn<Path>, string>, query: QueryOf<P>): unknown;
}

export function endpoint<Path extends string, P extends Parameters>(definition: Endpoint<Path, P>): Endpoint {
  return definition as Endpoint;
}

/** A parameter that is silently ignored does harm: a write loses its TTL, and a scan its bounds. */
export function queryFor({ query }: Endpoint, search: string): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  if (!query) return values;
  for (const [name, given] of new URLSearchParams(search)) {
    const parameter = Object.hasOwn(query, name) && query[name];
    if (!parameter) throw invalid(`There is no parameter "${name}" here. There are ${Object.keys(query).join(', ')}.`);
    if (name in values) throw invalid(`Give the parameter "${name}" once.`);
    values[name] = parameter.read(given);
    if (values[name] === undefined) throw invalid(`The parameter "${name}" must be ${parameter.wanted}.`);
  }
  return values;
}
