import type { Range } from '../shards/range.ts';
import { partialFailure } from './bulk.ts';
import { checkSomeLimitIsSet } from './option-names.ts';
import { resultOf } from './outcomes.ts';
import type { Table } from './table.ts';
import type { RangeOptions } from './types.ts';

/** Few enough that applying one entry does not hold up the event loop. */
const batchKeys = 1024;

/** Deletes what the ranges hold, side by side and a page to each log entry. */
export async function clear(table: Table, options: RangeOptions | undefined): Promise<void> {
  checkSomeLimitIsSet(options);
  const { ranges, prefix } = table.layout.select(options);
  const settings = { prefix, withValues: false, reverse: false, limit: batchKeys };
  let hasDeleted = false;
  const clearRange = async ({ start, end }: Range): Promise<void> => {
    for (let from = start; from < end; ) {
      const { records, next } = await table.page({ start: from, end }, settings, options);
      const places = records.map(({ place }) => place);
      from = next;
      if (!places[0]) continue;
      const count = await table.write(places[0], { kind: 'purge', table: table.name, places }, options, resultOf);
      hasDeleted = true;
      // A split may have taken the rest away in between.
      from = places[count] ?? next;
    }
  };
  const outcomes = await Promise.allSettled(ranges.map(clearRange));
  const errors = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason] : []));
  if (errors.length > 0) throw partialFailure(errors, hasDeleted && 'Some records are deleted and some may not be.');
}
