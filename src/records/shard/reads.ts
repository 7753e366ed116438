import { decode, encode } from '../../core/codec.ts';
import { type Peer, positionDigits } from '../../core/ids.ts';
import type { StoredEntry } from '../../core/ports.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import { type Leader, type ShardView, timeAt } from '../../shards/machine.ts';
import { earlier, later } from '../../shards/range.ts';
import type { Addressed } from '../../shards/routing/protocol.ts';
import type { Lent } from '../copies/protocol.ts';
import { fencedOut } from '../outcomes.ts';
import { type ClaimState, command, type PackedPage, pageRecords, type ScanRequest, storedRecord } from '../protocol.ts';
import { memoryOf } from './machine.ts';
import { fenceOf, hasExpired } from './rows.ts';

const noValue = new Uint8Array(0);
const catchUp = encode(command, { kind: 'expire', rows: [] });

type GetRequest = Addressed & { table: string; fence: number | undefined };
type Found = Uint8Array | undefined;

// A record is gone only once the log's time says so; otherwise a new leader with a slower clock could bring it back.
// So a read that finds one overdue first writes the time to the log.

export function get(shard: ShardView, { table, place, fence }: GetRequest, leader: Leader): Found | Promise<Found> {
  const key = keyOf(table, place);
  const stored = shard.get(key);
  if (fence === undefined && !isOverdue(shard, stored, leader)) return unlessExpired(shard, stored);
  const read = (): Found => {
    const highest = fence === undefined ? 0 : fenceOf(shard, table, place);
    if (highest > (fence ?? 0)) throw fencedOut(highest);
    return unlessExpired(shard, shard.get(key));
  };
  const raises = fence !== undefined && fence > fenceOf(shard, table, place);
  if (!raises && !isOverdue(shard, stored, leader)) return read();
  return leader.submit(place, raises ? encode(command, { kind: 'fence', table, fence }) : catchUp).then(read);
}

export function borrow(
  shard: ShardView,
  { table, place }: Addressed & { table: string },
  leader: Leader,
  holder: Peer,
): Lent | Promise<Lent> {
  const record = get(shard, { shard: leader.shard, table, place, fence: undefined }, leader);
  // By the time of a late answer, this node may no longer lead.
  if (record instanceof Promise) return record.then((late) => ({ record: late, lentMs: 0 }));
  const expiresAt = (record && decode(storedRecord, record).expiresAt) || Number.POSITIVE_INFINITY;
  return { record, lentMs: leader.lend(keyOf(table, place), holder, expiresAt) };
}

export async function scan(shard: ShardView, request: ScanRequest, leader: Leader): Promise<PackedPage> {
  const { table, place, start, end, prefix, withValues, reverse, limit } = request;
  const range = { gte: keyOf(table, later(start, shard.start)), lt: keyOf(table, earlier(end, shard.end)) };
  const claimed = withValues ? [] : [...memoryOf(shard).claims.keys()];
  const { entries, next = reverse ? range.gte : range.lt } = await shard.read(range, limit, reverse);
  const placeAt = table.length + 1;
  const matches = (key: string): boolean => key.startsWith(prefix, placeAt + positionDigits);
  let found = prefix === '' ? entries : entries.filter(([key]) => matches(key));

  if (!withValues) {
    const keys = new Set([
      ...found.map(([key]) => key),
      ...claimed.filter((key) => key >= range.gte && key < next && matches(key)),
    ]);
    found = [...keys].sort().map((key) => [key, noValue]);
  } else if (memoryOf(shard).dueAt <= timeAt(shard, leader)) found = await withoutExpired(shard, found, place, leader);
  const records = found.map(([key, record]) => ({ place: key.slice(placeAt), record }));
  return { records: encode(pageRecords, records), next: next.slice(placeAt) };
}

export function claimOf(
  shard: ShardView,
  { table, place }: Addressed & { table: string },
  leader: Leader,
): ClaimState | undefined {
  const claim = memoryOf(shard).claims.get(keyOf(table, place));
  return claim && claim.until > timeAt(shard, leader) ? claim : undefined;
}

async function withoutExpired(
  shard: ShardView,
  entries: StoredEntry[],
  place: string,
  leader: Leader,
): Promise<StoredEntry[]> {
  if (entries.some(([, stored]) => isOverdue(shard, stored, leader))) await leader.submit(place, catchUp);
  return entries.flatMap(([key, stored]): StoredEntry[] => {
    // It is read again, since it may have been given more time after the page was read.
    const live = unlessExpired(shard, stored) ?? unlessExpired(shard, shard.get(key));
    return live ? [[key, live]] : [];
  });
}

function unlessExpired(shard: ShardView, stored: Found): Found {
  if (!stored || memoryOf(shard).dueAt > shard.time) return stored;
  return hasExpired(decode(storedRecord, stored), shard.time) ? undefined : stored;
}

function isOverdue(shard: ShardView, stored: Found, leader: Leader): boolean {
  if (!stored || memoryOf(shard).dueAt === Number.POSITIVE_INFINITY) return false;
  const record = decode(storedRecord, stored);
  return hasExpired(record, leader.clockTime) && !hasExpired(record, shard.time);
}
