import { WeftnetError } from '../../core/errors.ts';
import { ownChanges, SortedTable, TableView } from '../../core/memory-storage.ts';
import type { Change, ReadOptions, Storage, StorageSnapshot, StoredPage } from '../../core/ports.ts';
import { FileDisk } from './file-disk.ts';
import type { Life } from './life.ts';
import type { SeededRandom } from './random.ts';

/** What outlives a machine's processes. */
export class Disk {
  table = new SortedTable();
  readonly files = new FileDisk();
  /** The mean time of a write; each takes from half to one and a half times this. */
  writeLatencyMs = 0.5;
  /** While set, writes fail, as on a full disk. */
  failing = false;
}

interface PendingWrite {
  readonly changes: Change[];
  /** Set once readers can see the changes. */
  undo?: Change[];
  resolve(): void;
  reject(error: Error): void;
}

const readLatencyMs = 0.05;

class DiskView extends TableView {
  constructor(
    table: SortedTable,
    protected readonly life: Life,
  ) {
    super(table);
  }

  override async read(options: ReadOptions): Promise<StoredPage> {
    const page = this.table.read(options);
    return new Promise((resolve) => this.life.io(readLatencyMs, () => resolve(page)));
  }
}

/** One process's handle on a disk. Writes complete in order, and half of them can be read before they are safe. */
export class DiskStorage extends DiskView implements Storage {
  readonly folder = '/data';
  private readonly pending: PendingWrite[] = [];
  private readonly contents: SortedTable;
  private lastWrite: Promise<void> | undefined;
  private failure: WeftnetError | undefined;

  constructor(
    private readonly disk: Disk,
    life: Life,
    private readonly random: SeededRandom,
  ) {
    super(disk.table, life);
    this.contents = disk.table;
  }

  async write(changes: Iterable<Change>): Promise<void> {
    const { table, pending } = this;
    if (this.failure) throw this.failure;
    const owned = ownChanges(changes);
    this.lastWrite = new Promise((resolve, reject) => {
      if (!this.life.alive) return;
      const write: PendingWrite = { changes: owned, resolve, reject };
      if (pending.every(({ undo }) => undo) && this.random.chance(0.5)) {
        write.undo = owned.map(([key]) => [key, table.get(key)]);
        table.apply(owned);
      }
      pending.push(write);
      this.life.io(this.disk.writeLatencyMs * (0.5 + this.random.fraction()), () => this.completeOldest());
    });
    return this.lastWrite;
  }

  snapshot(): StorageSnapshot {
    return new DiskView(this.table.clone(), this.life);
  }

  override async close(): Promise<void> {
    await super.close();
    await Promise.allSettled([this.lastWrite]);
  }

  /** Keeps the first few of the unfinished writes, and none after them. */
  interrupt(): PendingWrite[] {
    const writes = this.pending.splice(0);
    const kept = this.random.below(writes.length + 1);
    for (const { undo } of writes.slice(kept).reverse()) if (undo) this.contents.apply(undo);
    for (const { undo, changes } of writes.slice(0, kept)) if (!undo) this.contents.apply(changes);
    return writes;
  }

  private completeOldest(): void {
    if (this.disk.failing) {
      this.failure ??= new WeftnetError('STORAGE', 'The simulated disk is full.');
      for (const write of this.interrupt()) write.reject(this.failure);
    }
    const write = this.pending.shift();
    if (write && !write.undo) this.contents.apply(write.changes);
    write?.resolve();
  }
}
