import type { Change, KeyRange, Storage, StorageView, StoredEntry } from '../../core/ports.ts';
import { afterAll, contains, type Range } from '../range.ts';
import { justAfter, pageSize, prefixes } from './keys.ts';

/** `null` stands for a deletion. */
type Unsaved = Map<string, Uint8Array | null>;

export interface Page {
  readonly entries: StoredEntry[];
  /** Where to go on, as the next `gte`, or in reverse the next `lt`; nothing at the end. */
  readonly next: string | undefined;
}

/** A key within a volume. Tables keep different kinds of data apart, and hold no NUL. */
export function keyOf(table: string, place: string): string {
  return `${table}\0${place}`;
}

export function placeIn(key: string): string {
  return key.slice(key.indexOf('\0') + 1);
}

/**
 * The data of a replica: what is on disk, overlaid with what was applied since the last checkpoint. A split leaves
 * both halves in one volume, so it moves nothing. A snapshot arrives in a new one, so the old copy stays whole
 * until the new one is.
 */
export class Volume {
  private readonly prefix: string;
  private unsaved: Unsaved = new Map();
  private saving: Unsaved | undefined;

  constructor(
    readonly id: string,
    private readonly storage: Storage,
    private readonly onChange: (volume: Volume, bytes: number) => void,
  ) {
    this.prefix = prefixes.data + id;
  }

  get(key: string): Uint8Array | undefined {
    let value = this.unsaved.size > 0 ? this.unsaved.get(key) : undefined;
    if (value === undefined) value = this.saving?.get(key);
    return value === undefined ? this.storage.get(this.prefix + key) : (value ?? undefined);
  }

  set(key: string, value: Uint8Array | undefined): void {
    this.unsaved.set(key, value ?? null);
    this.onChange(this, key.length + (value?.length ?? 0));
  }

  /** One page in key order. No value in it is older than this call. */
  async read(range: KeyRange, limit: number = pageSize.limit, reverse = false): Promise<Page> {
    const overlay = this.overlay(range);
    const wanted = Math.max(1, Math.min(limit, pageSize.limit));
    for (let rest = range, fetched = wanted; ; fetched = Math.min(16 * fetched, pageSize.limit)) {
      const page = await this.readMerged(this.storage, overlay, rest, reverse, wanted, fetched);
      if (page.entries.length > 0 || page.next === undefined) return page;
      // All that was fetched has been deleted since the checkpoint, as at the head of a queue.
      rest = reverse ? { gte: rest.gte, lt: page.next } : { gte: page.next, lt: rest.lt };
    }
  }

  /** Everything that a shard with this range holds, in all tables, exactly as it is now. Read it at once. */
  async *pages(range: Range): AsyncGenerator<StoredEntry[]> {
    const snapshot = this.storage.snapshot();
    const overlay = this.overlay({ gte: '', lt: afterAll });
    try {
      for (let from: string | undefined = ''; from !== undefined; ) {
        const page: Page = await this.readMerged(snapshot, overlay, { gte: from, lt: afterAll }, false);
        yield page.entries.filter(([key]) => contains(range, placeIn(key)));
        from = page.next && skipInto(range, page.next);
      }
    } finally {
      await snapshot.close();
    }
  }

  /** Adds its changes to those of a checkpoint. They stay readable from memory until `saved`. */
  save(changes: Change[]): void {
    this.saving = this.unsaved;
    this.unsaved = new Map();
    this.saving.forEach((value, key) => void changes.push([this.prefix + key, value ?? undefined]));
  }

  saved(): void {
    this.saving = undefined;
  }

  private overlay({ gte, lt }: KeyRange): Unsaved {
    const overlay: Unsaved = new Map();
    const copy = (value: Uint8Array | null, key: string): unknown => key >= gte && key < lt && overlay.set(key, value);
    this.saving?.forEach(copy);
    this.unsaved.forEach(copy);
    return overlay;
  }

  private async readMerged(
    view: StorageView,
    overlay: Unsaved,
    range: KeyRange,
    reverse: boolean,
    limit: number = pageSize.limit,
    fetched = limit,
  ): Promise<Page> {
    const { prefix } = this;
    const stored = await view.read({
      gte: prefix + range.gte,
      lt: prefix + range.lt,
      reverse,
      limit: fetched,
      maxBytes: pageSize.maxBytes,
    });
    const all = stored.entries.map(([key, value]): StoredEntry => [key.slice(prefix.length), value]);
    const beyond = (entries: StoredEntry[]): string => {
      const [last] = entries.at(-1) as StoredEntry;
      return reverse ? last : justAfter(last);
    };
    const next = stored.done ? undefined : beyond(all);
    if (overlay.size === 0) return { entries: all, next };

    const gte = reverse ? (next ?? range.gte) : range.gte;
    const lt = reverse ? range.lt : (next ?? range.lt);
    const changes = [...overlay].filter(([key]) => key >= gte && key < lt);
    const merged = merge(all, changes, reverse);
    let bytes = 0;
    const cut = merged.findIndex(([key, value], index) => {
      const isFull = bytes >= pageSize.maxBytes || index >= limit;
      bytes += key.length + value.length;
      return isFull;
    });
    if (cut < 0) return { entries: merged, next };
    const entries = merged.slice(0, cut);
    return { entries, next: beyond(entries) };
  }
}

/** The stored entries are in order already, and are far more than the changes. */
function merge(stored: StoredEntry[], changes: [string, Uint8Array | null][], reverse: boolean): StoredEntry[] {
  const comesFirst = (one: string, other: string): boolean => (reverse ? one > other : one < other);
  const merged: StoredEntry[] = [];
  let at = 0;
  for (const [key, value] of changes.sort(([a], [b]) => (comesFirst(a, b) ? -1 : 1))) {
    for (let entry = stored[at]; entry && !comesFirst(key, entry[0]); entry = stored[++at])
      if (entry[0] !== key) merged.push(entry);
    if (value) merged.push([key, value]);
  }
  return merged.concat(stored.slice(at));
}

/** The first key from this one on that could lie in the range. */
function skipInto(range: Range, key: string): string {
  const split = key.indexOf('\0');
  const table = key.slice(0, split);
  const place = key.slice(split + 1);
  if (place < range.start) return keyOf(table, range.start);
  return place < range.end ? key : keyOf(table, afterAll);
}
