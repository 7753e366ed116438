import { positionDigits } from '../core/ids.ts';
import { keyOf } from '../shards/disk/volume.ts';
import type { ShardView } from '../shards/machine.ts';
import type { ShardService } from '../shards/service.ts';
import { getMethod, type ScanPage, type ScanRequest, scanMethod } from './protocol.ts';

const noValue = new Uint8Array(0);

export function serveRecordReads(service: ShardService): void {
  service.handleRead(getMethod, (shard, { table, place }) => shard.get(keyOf(table, place)));
  service.handleRead(scanMethod, scan);
}

async function scan(shard: ShardView, { table, place, end, prefix, withValues }: ScanRequest): Promise<ScanPage> {
  const last = end < shard.end ? end : shard.end;
  const { entries, next } = await shard.read({ gte: keyOf(table, place), lt: keyOf(table, last) });
  const placeAt = table.length + 1;
  const records = entries
    .filter(([key]) => key.startsWith(prefix, placeAt + positionDigits))
    .map(([key, record]) => ({ place: key.slice(placeAt), record: withValues ? record : noValue }));
  return { records, next: next?.slice(placeAt) ?? last };
}
