import type { Range } from '../shards/range.ts';
import { invalid } from './arguments.ts';
import { checkOptionNames } from './option-names.ts';
import { noLimit, type ScanPage } from './protocol.ts';
import { entryOf } from './stored.ts';
import type { Table } from './table.ts';
import type { Entry, OrderedScanOptions } from './types.ts';

/**
 * Streams the entries that the options select. Each range has one page on its way while the last is being consumed,
 * and the shards keep nothing for a scan, so leaving the loop frees everything.
 */
export async function* scan<T>(table: Table, options: OrderedScanOptions | undefined): AsyncIterableIterator<Entry<T>> {
  const { layout, access } = table;
  checkOptionNames(layout.kind === 'ordered' ? 'ordered scan' : 'scan', options);
  const { ranges, prefix } = layout.select(options);
  const reverse = options?.reverse ?? false;
  if (typeof reverse !== 'boolean') throw invalid('reverse', 'true or false', reverse);
  const signal = options?.signal;
  let wanted = limitIn(options);
  const queue: { range: Range; page: Promise<ScanPage> }[] = [];
  const request = (range: Range): void => {
    if (range.start >= range.end || wanted === 0) return;
    const limit = Math.min(wanted, noLimit);
    const page = access.gate(() => table.page(range, { prefix, withValues: true, reverse, limit }, options));
    // It is awaited in its turn, or never if the caller breaks out first.
    page.catch(() => {});
    queue.push({ range, page });
  };

  for (const range of ranges) request(range);
  for (let lane = queue.shift(); lane && wanted > 0; lane = queue.shift()) {
    const { records, next } = await lane.page;
    const count = Math.min(wanted, records.length);
    wanted -= count;
    request(reverse ? { start: lane.range.start, end: next } : { start: next, end: lane.range.end });
    for (let at = 0; at < count; at++) {
      const { place, record } = records[at] as ScanPage['records'][number];
      signal?.throwIfAborted();
      yield entryOf<T>(layout.keyAt(place), record);
    }
  }
}

function limitIn(options: OrderedScanOptions | undefined): number {
  const limit = options?.limit ?? Number.POSITIVE_INFINITY;
  if (limit === Number.POSITIVE_INFINITY || (Number.isSafeInteger(limit) && limit >= 0)) return limit;
  throw invalid('limit', 'a whole number', limit);
}
