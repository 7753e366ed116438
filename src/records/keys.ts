import { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';

/** Text with one character for each of its UTF-8 bytes, so that comparing strings compares those bytes. */
function asBytes(text: unknown, what: string, maxBytes: number): string {
  if (typeof text !== 'string') {
    throw new WeftnetError(
      'INVALID_ARGUMENT',
      `The ${what} must be a string, not ${text === null ? text : typeof text}.`,
    );
  }
  const size = Buffer.byteLength(text);
  if (size > maxBytes) throw new WeftnetError('TOO_LARGE', `The ${what} has ${size} bytes; the limit is ${maxBytes}.`);
  if (size === text.length) return text;
  if (text.isWellFormed()) return Buffer.from(text).toString('latin1');
  throw new WeftnetError('INVALID_ARGUMENT', `The ${what} holds half of a surrogate pair, so it is not valid Unicode.`);
}

export function keyBytes(key: string): string {
  if (key === '') throw new WeftnetError('INVALID_ARGUMENT', 'The key must not be empty.');
  return asBytes(key, 'key', limits.maxKeyBytes);
}

export function prefixBytes(prefix = ''): string {
  return asBytes(prefix, 'prefix', limits.maxKeyBytes);
}

export function boundBytes(bound: string, name: string): string {
  return asBytes(bound, `bound ${name}`, limits.maxKeyBytes);
}

/** A store's table. Tables that start with a control character are left for Weftnet's own use. */
export function tableOf(name: string): string {
  const table = asBytes(name, 'name', limits.maxNameBytes);
  if (name !== '' && !/\p{Cc}/u.test(name)) return table;
  throw new WeftnetError('INVALID_ARGUMENT', 'A name must not be empty or hold control characters.');
}

export function textOf(bytes: string): string {
  return Buffer.byteLength(bytes) === bytes.length ? bytes : Buffer.from(bytes, 'latin1').toString();
}
