import { array, type Codec, string, struct, uint } from '../../core/codec.ts';
import { earlier, overlap, type Range } from '../../shards/range.ts';
import { type RecordChange, recordChanges, sizeOf } from '../protocol.ts';

/**
 * Left by a retired bucket, whose versions mean nothing here. A watcher of its range that has seen its `last` change
 * goes on from `upTo`.
 */
interface Bridge extends Range {
  readonly last: number;
  readonly upTo: number;
}

export interface SavedFeed {
  readonly table: string;
  readonly until: number;
  readonly floor: number;
  readonly changes: RecordChange[];
  readonly bridges: Bridge[];
}

export const savedFeeds: Codec<SavedFeed[]> = array(
  struct<SavedFeed>({
    table: string,
    until: uint,
    floor: uint,
    changes: recordChanges,
    bridges: array(struct<Bridge>({ start: string, end: string, last: uint, upTo: uint })),
  }),
);

/** How long a shard keeps a feed going after a watcher last asked for it. */
export const feedLeaseMs = 120_000;

/**
 * The recent changes to one table in one shard. That a table is watched goes through the log, so every replica
 * keeps its changes and a new leader can carry on; a table that nobody watches costs nothing.
 */
export class Feed {
  /** On the shard's time. */
  until: number;
  /** The changes up to this version are no longer all here. */
  floor: number;
  bytes = 0;
  /** Oldest first. */
  readonly bridges: Bridge[];
  private agedBridges = 0;
  /** Given nothing if the feed lapses. */
  readonly listeners = new Set<(change?: RecordChange) => void>();
  /** At the leader: the version that each cursor had reached when it was last answered, until it asks again. */
  readonly away = new Map<string, number>();
  private readonly changes: RecordChange[] = [];
  /** The last version when `age` last ran. */
  private agedAt = 0;

  constructor({ until, floor, changes, bridges }: Omit<SavedFeed, 'table'>) {
    this.until = until;
    this.floor = floor;
    this.bridges = [...bridges];
    for (const change of changes) this.add(change);
  }

  private get last(): number {
    return Math.max(this.changes.at(-1)?.version ?? 0, this.floor);
  }

  /** Whether a watcher may yet come for these changes. With none waiting here, it may not have heard of a split. */
  get isAwaited(): boolean {
    const { last } = this;
    return (
      this.changes.length > 0 && (this.listeners.size === 0 || [...this.away.values()].some((seen) => seen < last))
    );
  }

  add({ place, version, value }: RecordChange): void {
    // A value is a view of a whole network read, all of which it would keep in memory.
    const change = { place, version, value: value && new Uint8Array(value) };
    this.changes.push(change);
    this.bytes += sizeOf(change);
    for (const listener of this.listeners) listener(change);
  }

  *after(version: number): Generator<RecordChange> {
    for (let at = this.firstAfter(version); at < this.changes.length; at++) yield this.changes[at] as RecordChange;
  }

  /** A cursor in this feed's own versions, cut short where one part of it differs. A missed change makes it -1. */
  resume(start: string, cursorEnd: string, cursorAfter: number): { end: string; after: number } {
    let [end, after] = [cursorEnd, cursorAfter];
    for (const bridge of this.bridges) {
      if (after >= bridge.upTo || !overlap(bridge, { start, end })) continue;
      end = earlier(end, start < bridge.start ? bridge.start : bridge.end);
      if (start >= bridge.start) after = after < bridge.last ? -1 : bridge.upTo;
    }
    return { end, after };
  }

  /** Forgets what was already here at the last call. */
  age(): void {
    this.drop(this.firstAfter(this.agedAt));
    this.agedAt = this.last;
    for (const [cursor, seen] of this.away)
      if (seen < this.floor || this.changes.length === 0) this.away.delete(cursor);
    for (const { upTo } of this.bridges.splice(0, this.agedBridges)) this.floor = Math.max(this.floor, upTo);
    this.agedBridges = this.bridges.length;
  }

  halve(): void {
    this.drop(Math.ceil(this.changes.length / 2));
  }

  /** With as many of the newest changes as fit. */
  save(table: string, maxBytes: number): SavedFeed {
    let bytes = 0;
    const lastLeftOut = this.changes.findLastIndex((change) => {
      bytes += sizeOf(change);
      return bytes > maxBytes;
    });
    const floor = Math.max(this.changes[lastLeftOut]?.version ?? 0, this.floor);
    return { table, until: this.until, floor, bridges: this.bridges, changes: this.changes.slice(lastLeftOut + 1) };
  }

  private drop(count: number): void {
    for (const change of this.changes.splice(0, count)) {
      this.bytes -= sizeOf(change);
      this.floor = Math.max(this.floor, change.version);
    }
  }

  /** From the end, since watchers are rarely far behind. */
  private firstAfter(version: number): number {
    return this.changes.findLastIndex((change) => change.version <= version) + 1;
  }
}
