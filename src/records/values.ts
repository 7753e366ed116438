// Values are stored as plain CBOR (RFC 8949), for good. msgpackr, cbor-x and @msgpack/msgpack are faster on objects
// than cborg, but each loses -0, a `__proto__` key, and the byte order mark at the start of a long string.

import { type DecodeOptions, type EncodeOptions, encode, Token, Tokenizer, Type, tokensToObject } from 'cborg';
import { invariant, WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { tags, tokensOf, tooLarge } from './value-tokens.ts';

/** The tag and the length in front of a `Uint8Array`, so that one of the largest size fits. */
const maxHeaderBytes = 7;

const encodeOptions: EncodeOptions = { float64: true, typeEncoders: { Array: (tokens) => tokens } };

const decodeOptions: DecodeOptions = {
  tags: {
    [tags.epochSeconds]: (content) => dateOf(content() as number),
    [tags.uint8Array]: (content) => new Uint8Array((content() as Buffer).buffer),
  },
};

/**
 * Encodes JSON data that may hold `Uint8Array` and `Date`, into bytes that nothing else refers to. As in JSON, an
 * object is its own enumerable string keys, less those that are `undefined`, and an array is its elements.
 * Anything else is `INVALID_ARGUMENT`, with its path, or `TOO_LARGE`.
 */
export function encodeValue(value: unknown): Uint8Array {
  const bytes = encode(tokensOf(value), encodeOptions);
  if (bytes.length > limits.maxValueBytes + maxHeaderBytes) throw tooLarge();
  return bytes;
}

/** The result shares memory with nothing. A `Buffer` comes back as a `Buffer`, and a `Uint8Array` as a plain one. */
export function decodeValue(bytes: Uint8Array): unknown {
  try {
    const reader = new CopyingTokenizer(bytes, decodeOptions);
    const value = tokensToObject(reader, decodeOptions);
    invariant(reader.done() && typeof value !== 'symbol', 'the bytes hold exactly one item');
    return value;
  } catch (cause) {
    const message = 'These bytes are not a value that this version of Weftnet can read. Upgrade, or write it again.';
    throw new WeftnetError('INVALID_ARGUMENT', message, { cause });
  }
}

/** Left alone, cborg gives views into a `Buffer`, and one shared array for every empty byte string. */
class CopyingTokenizer extends Tokenizer {
  override next(): Token {
    const token = super.next();
    if (token.type !== Type.bytes) return token;
    const copy = Buffer.allocUnsafeSlow(token.value.length);
    copy.set(token.value);
    return new Token(Type.bytes, copy);
  }
}

/** The fraction is scaled apart from the whole seconds: together they round to the wrong millisecond in far-off years. */
function dateOf(seconds: number): Date {
  const whole = Math.floor(seconds);
  return new Date(whole * 1000 + Math.round((seconds - whole) * 1000));
}
