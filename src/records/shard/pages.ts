import type { Leader, ShardView } from '../../shards/machine.ts';
import type { PackedPage, ScanRequest } from '../protocol.ts';
import { memoryOf } from './machine.ts';
import { scan } from './reads.ts';

const maxBytes = 8 * 2 ** 20;
/** About what an entry takes beyond its records. A small buffer keeps a whole slab of Node's pool alive. */
const entryOverheadBytes = 8192;

const sizeOf = ({ records }: PackedPage): number => records.length + entryOverheadBytes;

/**
 * Answers scans, and keeps the latest pages as they were sent. Most of a scan's cost is in taking each record from the
 * disk's binding, and most buckets of a collection, such as all but the last of a time series, never change.
 */
export class Pages {
  /** The least recently used comes first. */
  private readonly kept = new Map<string, { shard: WeakRef<ShardView>; version: number; page: PackedPage }>();
  private bytes = 0;

  async read(shard: ShardView, request: ScanRequest, leader: Leader): Promise<PackedPage> {
    // A TTL changes a record, or ends it, without a new version.
    if (!request.withValues || memoryOf(shard).dueAt !== Number.POSITIVE_INFINITY) return scan(shard, request, leader);
    const { table, start, end, prefix, reverse, limit } = request;
    const { version } = shard;
    const key = JSON.stringify([leader.shard, shard.end, table, start, end, prefix, reverse, limit]);
    const known = this.kept.get(key);
    const page =
      known?.shard.deref() === shard && known.version === version ? known.page : await scan(shard, request, leader);
    this.forget(key);
    if (shard.version !== version) return page;
    this.kept.set(key, { shard: new WeakRef(shard), version, page });
    this.bytes += sizeOf(page);
    for (const oldest of this.kept.keys()) {
      if (this.bytes <= maxBytes) break;
      this.forget(oldest);
    }
    return page;
  }

  private forget(key: string): void {
    const known = this.kept.get(key);
    if (known) this.bytes -= sizeOf(known.page);
    this.kept.delete(key);
  }
}
