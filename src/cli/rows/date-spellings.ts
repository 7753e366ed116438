import { DateTime } from 'luxon';
import QuickLRU from 'quick-lru';
import type { WeftnetError } from '../../core/errors.ts';
import { badInput } from '../exit.ts';

export const dateOrders = ['dmy', 'mdy'] as const;
export type DateOrder = (typeof dateOrders)[number];

/** What a cell can mean: `plain` if its spelling leaves no doubt, or else one or both of the orders. */
export type Readings = Partial<Record<'plain' | DateOrder, DateTime<true>>>;

// Never the machine's own zone or language: one file must give the same keys everywhere.
const fixed = { zone: 'utc', setZone: true, locale: 'en-US' };

const parserOf = (format: string): ((text: string) => DateTime<true> | undefined) => {
  const parser = DateTime.buildFormatParser(format, fixed);
  return (text) => valid(DateTime.fromFormatParser(text, parser, fixed));
};
const valid = (date: DateTime): DateTime<true> | undefined => (date.isValid ? (date as DateTime<true>) : undefined);

const dayFirst = parserOf('d M yyyy');
const monthFirst = parserOf('M d yyyy');
const plainParsers = ['yyyy M d', 'yyyyMMdd']
  .concat(['MMM', 'MMMM'].flatMap((month) => [`d ${month} yyyy`, `${month} d yyyy`, `yyyy ${month} d`]))
  .map(parserOf);

const isoTimestamp = /^\d{4}-?\d\d-?\d\dT\d[^[]*$/;
const timeOfDay =
  /(?:\s|\bat\s|(?<=\d)T)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:([ap])\.?m\.?)? ?(?:Z|UTC|GMT)?([+-]\d\d(?::?\d\d)?)?(?: \(.*\))?$/i;
const weekday = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*/;
/** Longer than any spelling, and short enough for a message. */
const maxChars = 100;

/** "Tue, 3rd Sept. 2024" becomes "3 sep 2024". */
function partsOf(day: string): string {
  const bare = day.toLowerCase().replace(weekday, '');
  const parts = bare
    .replace(/(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|at)\b/g, '')
    .split(/[\s/.,\-–年月日]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)/);
  return parts
    .filter(Boolean)
    .join(' ')
    .replace(/\bsept\b/, 'sep');
}

/** A column repeats its days, and is read three times. */
const days = new QuickLRU<string, Readings>({ maxSize: 50_000 });

function readDay(day: string): Readings {
  const known = days.get(day);
  if (known) return known;
  const parts = partsOf(day);
  const readings: Readings = { dmy: dayFirst(parts), mdy: monthFirst(parts) };
  if (!readings.dmy && !readings.mdy) for (const parse of plainParsers) readings.plain ??= parse(parts);
  days.set(day, readings);
  return readings;
}

function read(cell: string): Readings {
  if (isoTimestamp.test(cell)) return { plain: valid(DateTime.fromISO(cell, fixed)) };
  const time = timeOfDay.exec(cell);
  if (!time) return readDay(cell);
  const [, hours, rest, half, offset = ''] = time;
  if (half && Number(hours) > 12) return {};
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
  const at = (day: DateTime<true> | undefined): DateTime<true> | undefined =>
    day && valid(DateTime.fromISO(`${day.toISODate()}T${String(hour).padStart(2, '0')}${rest}${offset}`, fixed));
  const { plain, dmy, mdy } = readDay(cell.slice(0, time.index));
  return { plain: at(plain), dmy: at(dmy), mdy: at(mdy) };
}

function refusal(cell: string, column: string): WeftnetError {
  const where = `${JSON.stringify(cell.slice(0, maxChars))} in the column "${column}"`;
  if (/^(?!\d{8}$)\d{5,}(?:[.,]\d+)?$/.test(cell)) {
    const doubt = 'Spreadsheets and clocks count from different days';
    return badInput(`${where} is a number. ${doubt}, so format the column as dates and save it again.`);
  }
  if (/^(?:\d\d? \w+|[a-z]+ \d\d?) \d\d(?: |$)/.test(partsOf(cell.slice(0, maxChars)))) {
    return badInput(`${where} has a two-digit year, which could be in any century. Save years with four digits.`);
  }
  const forms = '2024-01-31, 31/01/2024 or 31 Jan 2024, with any time as 14:30 or 14:30+01:00';
  return badInput(`${where} is not a date that exists, or not one written like ${forms}.`);
}

/** At least one reading, or an error that says why there is none. */
export function readingsOf(cell: string, column: string): Readings {
  const readings = cell.length > maxChars ? {} : read(cell.replace(/\s+/g, ' '));
  if (readings.plain ?? readings.dmy ?? readings.mdy) return readings;
  throw refusal(cell, column);
}
