import { Option } from 'commander';
import { limits } from '../core/limits.ts';
import type { LongNumbers } from '../node/json-form.ts';
import { codeOf } from '../platform/system-error.ts';
import { badInput } from './exit.ts';

/** How the user's input is to be read. */
export interface ReadFlags {
  encoding?: string;
  longNumbers?: LongNumbers;
}

/** Reading stops at this much input for one value. Escapes and indentation make text longer than what it holds. */
export const maxInputChars = 8 * limits.maxValueBytes;

export const encodingFlag = new Option('--encoding <name>', 'such as windows-1252 or utf-16le (default: utf-8)');

export const longNumbersFlag = new Option(
  '--long-numbers <how>',
  'accept JSON numbers that would lose digits, as text or rounded',
).choices(['text', 'round']);

/** Decodes strictly: bytes that are not text in the encoding are refused, never replaced. */
export async function* decode(
  bytes: AsyncIterable<Uint8Array>,
  what: string,
  encoding = 'utf-8',
): AsyncGenerator<string> {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    const code = codeOf(error);
    const examples = 'such as --encoding windows-1252 or --encoding utf-16le';
    if (code === 'ERR_ENCODING_NOT_SUPPORTED')
      throw badInput(`"${encoding}" is not a known encoding. Name one ${examples}.`);
    if (code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw badInput(`${what} is not ${encoding.toUpperCase()} text. If it is text, name its encoding, ${examples}.`);
  }
}
