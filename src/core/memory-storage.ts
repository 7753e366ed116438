import sortedBtree from 'sorted-btree';
import { WeftnetError } from './errors.ts';
import type { Change, ReadOptions, Storage, StorageSnapshot, StoredEntry, StoredPage } from './ports.ts';

const BTree = sortedBtree.default;
type Tree = InstanceType<typeof BTree<string, Uint8Array>>;

/** A sorted map whose copies share structure, so that a snapshot costs nothing until it is written past. */
export class SortedTable {
  constructor(private readonly tree: Tree = new BTree(undefined, compareKeys)) {}

  get(key: string): Uint8Array | undefined {
    return this.tree.get(key);
  }

  read({ gte, lt, reverse, limit, maxBytes }: ReadOptions): StoredPage {
    const entries: StoredEntry[] = [];
    let bytes = 0;
    for (const entry of reverse ? this.tree.entriesReversed(lt, undefined, true) : this.tree.entries(gte)) {
      const [key, value] = entry;
      if (key < gte || key >= lt) break;
      if (entries.length > 0 && (entries.length >= limit || bytes >= maxBytes)) return { entries, done: false };
      entries.push(entry);
      bytes += key.length + value.length;
    }
    return { entries, done: true };
  }

  /** Keeps the values themselves: see `ownChanges`. */
  apply(changes: readonly Change[]): void {
    for (const [key, value] of changes) {
      if (value) this.tree.set(key, value);
      else this.tree.delete(key);
    }
  }

  clone(): SortedTable {
    return new SortedTable(this.tree.clone());
  }
}

function compareKeys(a: string, b: string): number {
  return a < b ? -1 : a === b ? 0 : 1;
}

/** Copies each value, since a few bytes cut from a network buffer or from Node's pool would keep all of it alive. */
export function ownChanges(changes: readonly Change[]): Change[] {
  return changes.map(([key, value]) => {
    if (!value) return [key, undefined];
    const copy = Buffer.allocUnsafeSlow(value.length);
    copy.set(value);
    return [key, copy];
  });
}

/** Reads a table until it is closed. */
export class TableView implements StorageSnapshot {
  constructor(private opened: SortedTable | undefined) {}

  protected get table(): SortedTable {
    if (!this.opened) throw new WeftnetError('STORAGE', 'The storage is closed.');
    return this.opened;
  }

  get(key: string): Uint8Array | undefined {
    return this.table.get(key);
  }

  async read(options: ReadOptions): Promise<StoredPage> {
    return this.table.read(options);
  }

  async close(): Promise<void> {
    this.opened = undefined;
  }
}

/** The storage of a node with `dataDir: null`. */
export class MemoryStorage extends TableView implements Storage {
  readonly folder = undefined;

  constructor() {
    super(new SortedTable());
  }

  async write(changes: readonly Change[]): Promise<void> {
    this.table.apply(ownChanges(changes));
  }

  /** No later process can ask for it. */
  async append(): Promise<void> {}

  async appended(): Promise<Uint8Array[]> {
    return [];
  }

  snapshot(): StorageSnapshot {
    return new TableView(this.table.clone());
  }
}
