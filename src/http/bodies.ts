import { isUtf8 } from 'node:buffer';
import { unanswered } from '../core/errors.ts';
import { fromJson, toJson } from '../node/json-form.ts';
import { invalid } from '../node/option-rules.ts';
import { decodeValue, encodeValue } from '../records/values.ts';

export const valueTypes = ['json', 'text', 'bytes'] as const;
export type ValueType = (typeof valueTypes)[number];

/** A value goes out as one of three types that no browser runs, whatever type it came in with. */
export function bodyOf(value: unknown): { mediaType: string; body: Uint8Array | string } {
  if (typeof value === 'string') return { mediaType: 'text/plain; charset=utf-8', body: value };
  if (value instanceof Uint8Array) return { mediaType: 'application/octet-stream', body: value };
  return { mediaType: 'application/json', body: toJson(value) };
}

export function valueAs(type: ValueType, body: Buffer): unknown {
  if (type === 'bytes') return new Uint8Array(body);
  if (!isUtf8(body)) throw invalid(`With type=${type}, the body must be UTF-8. Send it with type=bytes instead.`);
  return type === 'text' ? body.toString() : fromJson(body.toString(), 'refuse');
}

/** The richest type that the media type allows, among those that give the same bytes back. */
export function typeFor(mediaType: string | undefined, body: Buffer): ValueType {
  const essence = mediaType?.split(';')[0]?.trim().toLowerCase() ?? '';
  const isJson = /[/+]json$/.test(essence);
  // The last is what curl sends when it is told nothing.
  const isText = isJson || /^text\/|[/+]xml$|^application\/x-www-form-urlencoded$/.test(essence);
  if (!isText || !isUtf8(body)) return 'bytes';
  return isJson && survivesAsData(body.toString()) ? 'json' : 'text';
}

function survivesAsData(json: string): boolean {
  try {
    return bodyOf(decodeValue(encodeValue(fromJson(json)))).body === json;
  } catch (error) {
    return unanswered(error) ?? false;
  }
}
