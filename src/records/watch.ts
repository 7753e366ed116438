import { WeftnetError } from '../core/errors.ts';
import { timeoutOf } from '../core/wait-options.ts';
import type { Range } from '../shards/range.ts';
import { type Cursor, Follower } from './follow.ts';
import { noLimit } from './protocol.ts';
import { entryOf } from './stored.ts';
import { streamOf } from './stream.ts';
import type { Table } from './table.ts';
import type { Change, Stream, WatchOptions } from './types.ts';
import { decodeValue } from './values.ts';

const kindEveryMs = 1000;

export function onlyPlace(place: string): Range {
  return { start: place, end: `${place}\0` };
}

/** An unused name may yet become an ordered collection, of which a hashed watch would never hear. */
async function checkKind(table: Table, follower: Follower): Promise<void> {
  while (!table.hasKind && !follower.isClosed) {
    await table.prepare(follower.untilClosed);
    await table.access.runtime.tasks.sleep(kindEveryMs);
  }
}

export async function watch<T>(table: Table, options: WatchOptions | undefined): Promise<Stream<Change<T>>> {
  const { key, prefix: prefixText, initial, signal } = options ?? {};
  if (key !== undefined && prefixText !== undefined) {
    throw new WeftnetError('INVALID_ARGUMENT', 'Watch a key or a prefix, not both.');
  }
  const { ranges, prefix } =
    key === undefined ? table.layout.select(options) : { ranges: [onlyPlace(table.layout.placeOf(key))], prefix: '' };
  timeoutOf(options);
  await table.prepare(options);
  const follower = new Follower(table, prefix, signal);
  if (initial) follower.readAhead();
  const cursors = await follower.open(ranges, options);
  if (!table.hasKind) void checkKind(table, follower).catch((error) => follower.fail(error));

  /** Existing entries that are newer than their cursor, whose older changes must not follow them. */
  const ahead = new Map<string, number>();
  async function* existing({ start, end, after }: Cursor): AsyncGenerator<Change<T>> {
    for (let from = start; from < end && !follower.isClosed; ) {
      const settings = { prefix, withValues: true, reverse: false, limit: noLimit };
      const page = await table
        .page({ start: from, end }, settings, follower.untilClosed)
        .catch((error) => follower.fail(error));
      if (!page) return;
      for (const { place, record } of page.records) {
        if (follower.isClosed) return;
        const { key, value, version } = entryOf<T>(table.layout.keyAt(place), record);
        if (version > after) ahead.set(place, version);
        yield { type: 'put', key, value, version };
      }
      from = page.next;
    }
  }
  async function* all(): AsyncGenerator<Change<T>, undefined> {
    try {
      if (initial) for (const cursor of cursors) yield* existing(cursor);
      for (let changes = await follower.next(); changes; changes = await follower.next()) {
        for (const { place, version, value } of changes) {
          if (follower.isClosed) break;
          if (ahead.size > 0 && version <= (ahead.get(place) ?? 0)) continue;
          const key = table.layout.keyAt(place);
          yield value
            ? { type: 'put', key, value: decodeValue(value) as T, version }
            : { type: 'delete', key, value, version };
        }
      }
    } finally {
      follower.close();
    }
  }
  return streamOf(follower, all());
}
