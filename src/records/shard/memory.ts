import { array, decode, encode, float64, string, struct } from '../../core/codec.ts';
import { placeIn } from '../../shards/disk/volume.ts';
import { contains, type Range } from '../../shards/range.ts';
import { type ClaimState, claimFields } from '../protocol.ts';
import type { Calendar } from './calendar.ts';
import { Feed, type SavedFeed, savedFeeds } from './feed.ts';

export interface Claim extends ClaimState {
  readonly key: string;
}

const saved = struct<{ dueAt: number; claims: Claim[]; feeds: SavedFeed[] }>({
  dueAt: float64,
  claims: array(struct<Claim>({ key: string, ...claimFields })),
  feeds: savedFeeds,
});

/** Of one shard. They must fit in a snapshot's first frame. A load that loses its claim is only not stored. */
export const maxClaims = 2048;

/** A snapshot's first part must fit in a frame, so larger feeds go without their older changes. */
const maxCopiedFeedBytes = 2 ** 20;

/** What a replica keeps about its records apart from the records themselves. */
export class RecordMemory {
  /** By the record's key in the volume. */
  readonly claims = new Map<string, Claim>();
  readonly feeds = new Map<string, Feed>();
  /** No record expires before this. It is a bound and not a fact, so it may differ between replicas. */
  dueAt = Number.POSITIVE_INFINITY;
  /** For a bucket, once this replica has had to expire a record as its leader. */
  calendar: Calendar | undefined;
  /** The earliest expiry that was set since the leader began to look for the next one. */
  private dueSinceLook = Number.POSITIVE_INFINITY;

  constructor(bytes: Uint8Array) {
    if (bytes.length === 0) return;
    const { dueAt, claims, feeds } = decode(saved, bytes);
    this.dueAt = dueAt;
    for (const claim of claims) this.claims.set(claim.key, claim);
    for (const feed of feeds) this.feeds.set(feed.table, new Feed(feed));
  }

  save(forCopy: boolean): Uint8Array {
    const share = forCopy ? maxCopiedFeedBytes / [...this.feeds.values()].filter(({ bytes }) => bytes > 0).length : 0;
    const feeds = [...this.feeds].map(([table, feed]) => feed.save(table, share));
    return encode(saved, { dueAt: this.dueAt, claims: [...this.claims.values()], feeds });
  }

  /** Lets the loaders and watchers of a retired bucket carry on here. */
  absorb(theirs: RecordMemory, { start, end, version }: Range & { version: number }, upTo: number): void {
    const isTheirs = (key: string): boolean => contains({ start, end }, placeIn(key));
    // These are left from before the split, and know nothing of the writes that have ended them since.
    for (const key of this.claims.keys()) if (isTheirs(key)) this.claims.delete(key);
    for (const [key, claim] of theirs.claims)
      if (isTheirs(key) && this.claims.size < maxClaims) this.claims.set(key, claim);
    for (const table of new Set([...this.feeds.keys(), ...theirs.feeds.keys()])) {
      const retired = theirs.feeds.get(table);
      const feed = this.feeds.get(table) ?? new Feed({ until: 0, floor: upTo, changes: [], bridges: [] });
      feed.until = Math.max(feed.until, retired?.until ?? 0);
      feed.bridges.push(...(retired?.bridges ?? []), { start, end, last: retired?.floor ?? version, upTo });
      this.feeds.set(table, feed);
    }
  }

  /** A poll can still be waiting on a lapsed feed, if the clocks have jumped. */
  dropFeed(table: string): void {
    for (const listener of this.feeds.get(table)?.listeners ?? []) listener();
    this.feeds.delete(table);
  }

  noteExpiry(expiresAt: number): void {
    this.dueAt = Math.min(this.dueAt, expiresAt);
    this.dueSinceLook = Math.min(this.dueSinceLook, expiresAt);
  }

  /** Raises the bound to what `look` finds in the index, allowing for writes made while it looks. */
  async raiseDueAt(look: () => Promise<number>): Promise<void> {
    this.dueSinceLook = Number.POSITIVE_INFINITY;
    const found = await look();
    this.dueAt = Math.min(found, this.dueSinceLook);
  }
}
