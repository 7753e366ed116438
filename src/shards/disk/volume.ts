import type { Change, KeyRange, Storage, StorageView, StoredEntry } from '../../core/ports.ts';
import { afterAll, contains, type Range } from '../range.ts';
import { justAfter, pageSize, prefixes } from './keys.ts';

/** `null` stands for a deletion. */
type Unsaved = Map<string, Uint8Array | null>;

export interface Page {
  readonly entries: StoredEntry[];
  /** Where to go on; nothing at the end. */
  readonly next: string | undefined;
}

/** A key within a volume. Tables keep different kinds of data apart, and hold no NUL. */
export function keyOf(table: string, place: string): string {
  return `${table}\0${place}`;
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
    let value = this.unsaved.get(key);
    if (value === undefined) value = this.saving?.get(key);
    return value === undefined ? this.storage.get(this.prefix + key) : (value ?? undefined);
  }

  set(key: string, value: Uint8Array | undefined): void {
    this.unsaved.set(key, value ?? null);
    this.onChange(this, key.length + (value?.length ?? 0));
  }

  /** One page in key order. No value in it is older than this call. */
  read(range: KeyRange, limit: number = pageSize.limit): Promise<Page> {
    return this.readMerged(this.storage, this.overlay(), range, limit);
  }

  /** Everything that a shard with this range holds, in all tables, exactly as it is now. Read it at once. */
  async *pages(range: Range): AsyncGenerator<StoredEntry[]> {
    const snapshot = this.storage.snapshot();
    const overlay = this.overlay();
    try {
      for (let from: string | undefined = ''; from !== undefined; ) {
        const page: Page = await this.readMerged(snapshot, overlay, { gte: from, lt: afterAll }, pageSize.limit);
        yield page.entries.filter(([key]) => contains(range, key.slice(key.indexOf('\0') + 1)));
        from = page.next && skipInto(range, page.next);
      }
    } finally {
      await snapshot.close();
    }
  }

  /** The changes for a checkpoint. They stay readable from memory until `saved`. */
  *save(): Generator<Change> {
    this.saving = this.unsaved;
    this.unsaved = new Map();
    for (const [key, value] of this.saving) yield [this.prefix + key, value ?? undefined];
  }

  saved(): void {
    this.saving = undefined;
  }

  private overlay(): Unsaved {
    return new Map([...(this.saving ?? []), ...this.unsaved]);
  }

  private async readMerged(view: StorageView, overlay: Unsaved, { gte, lt }: KeyRange, limit: number): Promise<Page> {
    const { prefix } = this;
    const stored = await view.read({ gte: prefix + gte, lt: prefix + lt, limit, maxBytes: pageSize.maxBytes });
    const all = stored.entries.map(([key, value]): StoredEntry => [key.slice(prefix.length), value]);
    const end = stored.done ? lt : justAfter((all.at(-1) as StoredEntry)[0]);
    const next = stored.done ? undefined : end;
    if (overlay.size === 0) return { entries: all, next };

    const merged = all.filter(([key]) => !overlay.has(key));
    for (const [key, value] of overlay) if (value && key >= gte && key < end) merged.push([key, value]);
    merged.sort(([a], [b]) => (a < b ? -1 : 1));
    let bytes = 0;
    const cut = merged.findIndex(([key, value], index) => {
      const isFull = bytes >= pageSize.maxBytes || index >= limit;
      bytes += key.length + value.length;
      return isFull;
    });
    return cut < 0 ? { entries: merged, next } : { entries: merged.slice(0, cut), next: merged[cut]?.[0] };
  }
}

/** The first key from this one on that could lie in the range. */
function skipInto(range: Range, key: string): string {
  const split = key.indexOf('\0');
  const table = key.slice(0, split);
  const place = key.slice(split + 1);
  if (place < range.start) return keyOf(table, range.start);
  return place < range.end ? key : keyOf(table, afterAll);
}
