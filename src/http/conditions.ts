import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { WeftnetError } from '../core/errors.ts';
import { invalid } from '../node/option-rules.ts';

export const conditionHeaders = {
  'If-Match': 'Only if the ETag is one of these, or with *, only if there is one.',
  'If-None-Match': 'Only if the ETag is none of these, or with *, only if there is none.',
};

export const etagOf = (version: number | string): string => `"${version}"`;

export function isConditional(headers: IncomingHttpHeaders): boolean {
  return headers['if-match'] !== undefined || headers['if-none-match'] !== undefined;
}

/** An ETag may hold a comma, and a list may have empty places. */
function tagsIn(header: string): string[] {
  const tag = /\*|(?:W\/)?"[^"]*"/g;
  const tags = header.match(tag);
  if (tags && /^[\s,]*$/.test(header.replace(tag, ''))) return tags;
  throw invalid('If-Match and If-None-Match take *, or ETags with their quotes, such as "42".');
}

function lists(tags: string[], etag: string | undefined): boolean {
  return etag !== undefined && (tags.includes('*') || tags.includes(etag));
}

function conflict(etag: string | undefined): WeftnetError {
  const found = etag === undefined ? 'there is no such record' : `the ETag is ${etag}`;
  return new WeftnetError('CONFLICT', `The condition does not hold: ${found}. Nothing was changed.`);
}

/** Throws unless If-Match holds, and says whether If-None-Match does. `etag` is undefined for what is absent. */
export function isWanted(headers: IncomingHttpHeaders, etag: string | undefined): boolean {
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  if (match !== undefined && !lists(tagsIn(match), etag)) throw conflict(etag);
  if (noneMatch === undefined) return true;
  // A proxy that compresses an answer marks its ETag as weak.
  const strong = tagsIn(noneMatch).map((tag) => tag.replace(/^W\//, ''));
  return !lists(strong, etag);
}

/** For a request that changes something. */
export function requireConditions(headers: IncomingHttpHeaders, etag: string | undefined): void {
  if (!isWanted(headers, etag)) throw conflict(etag);
}

/** The bytes that a `Range` header asks for, both ends included. HTTP lets a server ignore any other form. */
export function rangeOf(
  { method, headers }: IncomingMessage,
  etag: string,
  size: number,
): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(headers.range ?? '') ?? [];
  if (method !== 'GET' || (!first && !last) || (headers['if-range'] ?? etag) !== etag) return undefined;
  // The end of an empty file can be asked for, but no `Content-Range` can describe it.
  if (!first) return size === 0 ? undefined : { start: Math.max(0, size - Number(last)), end: size - 1 };
  return { start: Number(first), end: Math.min(last ? Number(last) : size, size - 1) };
}
