import type { IncomingHttpHeaders } from 'node:http';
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

function lists(header: string, etag: string | undefined): boolean {
  const tags = header.split(',').map((tag) => tag.trim());
  if (!tags.every((tag) => /^(?:\*|(?:W\/)?"[^"]*")$/.test(tag))) {
    throw invalid('If-Match and If-None-Match take *, or ETags with their quotes, such as "42".');
  }
  return etag !== undefined && (tags.includes('*') || tags.includes(etag));
}

export function conflict(etag: string | undefined): WeftnetError {
  const found = etag === undefined ? 'there is no such record' : `the ETag is ${etag}`;
  return new WeftnetError('CONFLICT', `The condition does not hold: ${found}. Nothing was changed.`);
}

/** Throws unless If-Match holds, and says whether If-None-Match does. `etag` is undefined for what is absent. */
export function isWanted(headers: IncomingHttpHeaders, etag: string | undefined): boolean {
  const { 'if-match': match, 'if-none-match': noneMatch } = headers;
  if (match !== undefined && !lists(match, etag)) throw conflict(etag);
  // A proxy that compresses an answer marks its ETag as weak.
  return noneMatch === undefined || !lists(noneMatch.replaceAll('W/', ''), etag);
}

/** The bytes that a `Range` header asks for, both ends included. HTTP lets a server ignore any other form. */
export function rangeOf(
  headers: IncomingHttpHeaders,
  etag: string,
  size: number,
): { start: number; end: number } | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(headers.range ?? '') ?? [];
  if ((!first && !last) || (headers['if-range'] ?? etag) !== etag) return undefined;
  if (!first) return { start: Math.max(0, size - Number(last)), end: size - 1 };
  return { start: Number(first), end: Math.min(last ? Number(last) : size, size - 1) };
}
