// JSON has no bytes and no dates, so the CLI and HTTP write them as {"$bytes":"<base64>"} and {"$date":"<ISO>"}.
// Data that already looks like one of these gains a `$` on the way out and loses it on the way in.
import { hash } from 'node:crypto';
import { invalid } from './option-rules.ts';

/**
 * What to do with a number that a JavaScript number cannot hold digit for digit. Without one, it is refused,
 * and the message names the flags.
 */
export type LongNumbers = 'text' | 'round' | 'refuse';

const tagName = /^\$+(bytes|date)$/;

function tagOf(value: unknown): [name: string, text: string] | undefined {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return undefined;
  const [name, other] = Object.keys(value);
  if (name === undefined || other !== undefined || !tagName.test(name)) return undefined;
  const text = (value as Record<string, unknown>)[name];
  return typeof text === 'string' ? [name, text] : undefined;
}

// `toJSON` has already run on the argument, so the original is read from its holder.
function addTags(this: Record<string, unknown>, key: string): unknown {
  const value = this[key];
  if (value instanceof Date) return { $date: value.toISOString() };
  if (value instanceof Uint8Array) return { $bytes: Buffer.from(value).toString('base64') };
  const tag = tagOf(value);
  return tag ? { [`$${tag[0]}`]: tag[1] } : value;
}

function removeTags(_key: string, value: unknown): unknown {
  const tag = tagOf(value);
  if (!tag) return value;
  const [name, text] = tag;
  if (name.startsWith('$$')) return { [name.slice(1)]: text };
  // Both decoders guess at sloppy input, so only text that they give back unchanged is trusted.
  if (name === '$bytes') {
    const bytes = Buffer.from(text, 'base64');
    if (bytes.toString('base64') === text) return new Uint8Array(bytes);
    throw invalid('"$bytes" must hold padded base64. Write "$$bytes" for a property that is really called "$bytes".');
  }
  const date = new Date(text);
  if (date.toJSON() === text.replace(/(:\d\d)Z$/, '$1.000Z')) return date;
  throw invalid(
    `"$date" must hold a UTC time such as 2024-01-31T12:00:00Z, not "${text}". Write "$$date" for a property that is really called "$date".`,
  );
}

const significantDigits = (number: string): string => number.replace(/e.*|\D/gi, '').replace(/^0+|(?<!0)0+$/g, '');

function settleLongNumbers(json: string, longNumbers: LongNumbers | undefined): string {
  // Up to 15 digits with a small exponent always survive.
  if (longNumbers === 'round' || !/[\d.]{16}|\de[+-]?\d{3}/i.test(json)) return json;
  let quoted = false;
  return json.replace(/\\.|"|-?\d[\d.e+-]*/gi, (token) => {
    if (token === '"') quoted = !quoted;
    if (quoted || significantDigits(token) === significantDigits(String(Number(token)))) return token;
    if (longNumbers === 'text') return `"${token}"`;
    const flags = longNumbers ? '' : ', or pass --long-numbers text or --long-numbers round';
    throw invalid(`The number ${token} would become ${Number(token)}. Put it in quotes${flags}.`);
  });
}

export function toJson(value: unknown, indent?: number): string {
  let hasNegativeZero = false;
  const write = (negativeZero: unknown): string =>
    JSON.stringify(
      value,
      function (this: Record<string, unknown>, key, plain) {
        if (!Object.is(plain, -0)) return addTags.call(this, key);
        hasNegativeZero = true;
        return negativeZero;
      },
      indent,
    );
  const json = write(0);
  if (!hasNegativeZero) return json;
  // JSON has -0, but `stringify` drops its sign. A text's own hash is a placeholder that the text cannot hold.
  const placeholder = hash('sha256', json, 'hex');
  return write(placeholder).replaceAll(`"${placeholder}"`, '-0');
}

export function fromJson(json: string, longNumbers?: LongNumbers): unknown {
  try {
    const value = JSON.parse(json);
    const settled = settleLongNumbers(json, longNumbers);
    // A second, slower parse is needed only where a number changed or a tag may be present.
    return settled === json && !/\$|\\u0024/.test(json) ? value : JSON.parse(settled, removeTags);
  } catch (error) {
    if (error instanceof RangeError) throw invalid('This JSON is nested too deeply.');
    throw error instanceof SyntaxError ? invalid(`This is not valid JSON: ${error.message}.`) : error;
  }
}
