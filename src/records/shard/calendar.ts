import sortedBtree from 'sorted-btree';
import { decode } from '../../core/codec.ts';
import type { StoredEntry } from '../../core/ports.ts';
import { keyOf, type Page } from '../../shards/disk/volume.ts';
import type { ShardView } from '../../shards/machine.ts';
import { contains } from '../../shards/range.ts';
import { storedRecord } from '../protocol.ts';
import { expiriesEnd, expiryRow, readExpiryRow } from '../tables.ts';

const minRows = 1024;
/** A large bucket lists more rows, so that its records are read about this often before they have all expired. */
const refills = 16;
const noBytes = new Uint8Array(0);

/**
 * The first rows of a bucket's expiry index, in memory, and found again from its records when they run out. On disk
 * the index is ordered by time, so each of the many buckets that share a volume would read the rows of all.
 */
export class Calendar {
  private readonly rows = new sortedBtree.default<string, undefined>();
  /** Every row below this one is listed. */
  private horizon = '';
  private capacity = minRows;

  constructor(private readonly bucket: ShardView) {}

  add(row: string): void {
    if (row >= this.horizon) return;
    this.rows.set(row, undefined);
    if (this.rows.size <= this.capacity) return;
    this.horizon = this.rows.maxKey() as string;
    this.rows.delete(this.horizon);
  }

  delete(row: string): void {
    this.rows.delete(row);
  }

  /** The rows that are due, and the one after them. A row stays until its record goes, so each page is the first. */
  async firstPage(now: number, limit: number): Promise<Page> {
    if (this.rows.size === 0 && this.horizon !== expiriesEnd) await this.refill();
    const entries: StoredEntry[] = [];
    for (let row = this.rows.minKey(); row && entries.length < limit; row = this.rows.nextHigherKey(row)) {
      const { expiresAt, table, place } = readExpiryRow(row);
      // A record that was split off has since changed without a word to this bucket.
      const stored = contains(this.bucket, place) ? this.bucket.get(keyOf(table, place)) : undefined;
      if (!stored || decode(storedRecord, stored).expiresAt !== expiresAt) this.rows.delete(row);
      else if (entries.push([row, noBytes]) && expiresAt > now) break;
    }
    return { entries, next: this.rows.size === 0 && this.horizon === expiriesEnd ? undefined : '' };
  }

  private async refill(): Promise<void> {
    const { bucket } = this;
    const lt = keyOf(bucket.space, bucket.end);
    let count = 0;
    this.horizon = expiriesEnd;
    for (let gte: string | undefined = keyOf(bucket.space, bucket.start); gte !== undefined; ) {
      const { entries, next }: Page = await bucket.read({ gte, lt });
      for (const [key, stored] of entries) {
        const { expiresAt } = decode(storedRecord, stored);
        if (expiresAt !== 0) this.add(expiryRow(expiresAt, key));
      }
      count += entries.length;
      gte = next;
    }
    this.capacity = Math.max(minRows, count / refills);
  }
}
