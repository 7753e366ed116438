import { decode, encode, uint } from '../../core/codec.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import type { ShardData, ShardView } from '../../shards/machine.ts';
import { hashedSpace } from '../../shards/range.ts';
import { type StoredRecord, storedRecord } from '../protocol.ts';
import { expiryRow, fenceKey } from '../tables.ts';
import type { RecordMemory } from './memory.ts';

const noBytes = new Uint8Array(0);

export function hasExpired({ expiresAt }: StoredRecord, time: number): boolean {
  return expiresAt !== 0 && expiresAt <= time;
}

export function fenceOf(shard: ShardView, table: string, place: string): number {
  const stored = shard.get(fenceKey(table, place));
  return stored ? decode(uint, stored) : 0;
}

/** One record during one write. Every change goes through here, which keeps the index, feeds and claims in step. */
export class Row {
  readonly key: string;
  /** `null` until it has been read. */
  private record: StoredRecord | undefined | null = null;

  constructor(
    private readonly shard: ShardData,
    private readonly memory: RecordMemory,
    private readonly table: string,
    private readonly place: string,
  ) {
    this.key = keyOf(table, place);
  }

  /** A record whose time has come is removed by the first write to meet it. */
  get live(): StoredRecord | undefined {
    if (this.record === null) {
      const stored = this.shard.get(this.key);
      this.record = stored && decode(storedRecord, stored);
      if (this.record && hasExpired(this.record, this.shard.time)) this.erase(this.record);
    }
    return this.record;
  }

  /** Raises the record's fence. Gives the higher one that it already has, if so. */
  raiseFence(fence: number): number | undefined {
    const present = fenceOf(this.shard, this.table, this.place);
    if (fence > present) this.shard.set(fenceKey(this.table, this.place), encode(uint, fence));
    return present > fence ? present : undefined;
  }

  expiryAfter(ttlMs: number | undefined): number {
    return ttlMs === undefined ? 0 : this.shard.time + ttlMs;
  }

  /** Gives the new version. */
  write(value: Uint8Array, expiresAt: number): number {
    // Where nothing has a TTL, a write reads nothing from disk.
    const before = this.memory.dueAt === Number.POSITIVE_INFINITY ? undefined : this.live;
    const version = this.shard.nextVersion();
    this.store({ version, expiresAt, value }, before);
    this.endClaim();
    this.announce(version, value);
    return version;
  }

  /** Keeps the version, so a `touch` disturbs neither watchers nor an `update`. */
  prolong(record: StoredRecord, expiresAt: number): void {
    this.store({ ...record, expiresAt }, record);
  }

  remove(): void {
    const { live } = this;
    if (live) this.erase(live);
    this.endClaim();
  }

  announce(version: number, value: Uint8Array | undefined): void {
    const { feeds } = this.memory;
    const feed = feeds.size > 0 ? feeds.get(this.table) : undefined;
    if (!feed) return;
    if (feed.until < this.shard.time) this.memory.dropFeed(this.table);
    else feed.add({ place: this.place, version, value });
  }

  private store(record: StoredRecord, before: StoredRecord | undefined): void {
    const { shard, key } = this;
    shard.set(key, encode(storedRecord, record));
    if ((before?.expiresAt ?? 0) === record.expiresAt) return;
    if (before?.expiresAt) this.index(before.expiresAt, undefined);
    if (record.expiresAt === 0) return;
    this.index(record.expiresAt, noBytes);
    this.memory.noteExpiry(record.expiresAt);
  }

  private index(expiresAt: number, value: Uint8Array | undefined): void {
    const row = expiryRow(expiresAt, this.key);
    if (this.shard.space === hashedSpace) this.shard.set(row, value);
    else if (value) this.memory.calendar?.add(row);
    else this.memory.calendar?.delete(row);
  }

  private erase({ expiresAt }: StoredRecord): void {
    this.shard.set(this.key, undefined);
    if (expiresAt !== 0) this.index(expiresAt, undefined);
    this.record = undefined;
    this.announce(this.shard.nextVersion(), undefined);
  }

  private endClaim(): void {
    if (this.memory.claims.size > 0) this.memory.claims.delete(this.key);
  }
}
