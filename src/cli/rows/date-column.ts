import type { DateTime } from 'luxon';
import { badInput } from '../exit.ts';
import type { DateForm } from './columns.ts';
import { type DateOrder, readingsOf } from './date-spellings.ts';

const orderNames = { dmy: 'day first', mdy: 'month first' };
const chooseOrder = '--date-order dmy (day first) or --date-order mdy (month first)';

/** A key column of dates. It sees every cell before it converts any, since the last may settle the order of all. */
export class DateColumn {
  /** The first cell that can only be read in each order, and the first that means another day in each. */
  private readonly examples: Partial<Record<DateOrder | 'doubtful', string>> = {};
  private timed: string | undefined;

  constructor(
    private readonly name: string,
    private readonly form: DateForm,
    private readonly givenOrder: DateOrder | undefined,
  ) {}

  /** What the key leaves out, if anything. */
  get lostTimes(): string | undefined {
    return this.timed && `The key leaves out times of day, as in ${this.timed}. ${this.name}:datetime keeps them.`;
  }

  observe(cell: string, place: string): void {
    const { plain, dmy, mdy } = readingsOf(cell, this.name);
    const example = `"${cell}" on ${place}`;
    if (dmy && mdy && dmy.day !== mdy.day) this.examples.doubtful ??= example;
    if (!dmy !== !mdy) this.examples[dmy ? 'dmy' : 'mdy'] ??= example;
    const date = plain ?? dmy ?? mdy;
    if (this.form === 'date' && (date?.hour || date?.minute || date?.second)) this.timed ??= example;
  }

  /** Throws unless every cell now has one meaning. */
  settle(): void {
    const { givenOrder, examples } = this;
    const column = `The column "${this.name}"`;
    if (givenOrder) {
      const other = givenOrder === 'dmy' ? 'mdy' : 'dmy';
      if (examples[givenOrder] || !examples[other]) return;
      const evidence = `${examples[other]} is ${orderNames[other]}, and no cell says otherwise`;
      throw badInput(`${column} does not fit --date-order ${givenOrder}: ${evidence}. Leave the option out.`);
    }
    if (examples.dmy && examples.mdy) {
      const evidence = `${examples.dmy} is day first, but ${examples.mdy} is month first`;
      const advice = `Correct the file, or say how to read dates that could be either with ${chooseOrder}.`;
      throw badInput(`${column} contradicts itself: ${evidence}. ${advice}`);
    }
    if (examples.doubtful && !examples.dmy && !examples.mdy) {
      throw badInput(
        `${column} does not show whether the day or the month is first, as in ${examples.doubtful}. Pass ${chooseOrder}.`,
      );
    }
  }

  /** A date is the day as written, in its own zone. A timestamp is in UTC, or it would not sort. */
  iso(cell: string): string {
    const readings = readingsOf(cell, this.name);
    const order = this.givenOrder ?? (this.examples.dmy ? 'dmy' : 'mdy');
    const date = (readings.plain ?? readings[order] ?? readings.dmy ?? readings.mdy) as DateTime<true>;
    return this.form === 'date' ? date.toISODate() : date.toUTC().toISO();
  }
}
