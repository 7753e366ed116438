import { WeftnetError } from '../../core/errors.ts';
import { digitsOf } from '../../core/ids.ts';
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

/** Batches lie in the table, after all keys, so that they are copied and wiped with it. Generations share two places. */
const batchPrefix = (generation: number): string => `\u0100${generation % 2}`;

function batchesOf(generation: number, number = ''): ReadOptions {
  const gte = batchPrefix(generation) + number;
  return { gte, lt: `${gte}\xff`, limit: Number.POSITIVE_INFINITY, maxBytes: Number.POSITIVE_INFINITY };
}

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
  /** The append that is under way. It may finish before an earlier write, or after a later one. */
  private appending: Change[] | undefined;
  private batches = 0;
  private generation: number | undefined;
  private failure: WeftnetError | undefined;

  constructor(
    private readonly disk: Disk,
    life: Life,
    private readonly random: SeededRandom,
  ) {
    super(disk.table, life);
    this.contents = disk.table;
  }

  async write(changes: readonly Change[]): Promise<void> {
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
      this.life.io(this.latencyMs(), () => this.completeOldest());
    });
    return this.lastWrite;
  }

  async append(generation: number, batch: Uint8Array): Promise<void> {
    const { table } = this;
    if (this.failure) throw this.failure;
    const overwritten = generation === this.generation ? [] : table.read(batchesOf(generation)).entries;
    this.generation = generation;
    const key = `${batchPrefix(generation)}${generation} ${digitsOf(this.batches++)}`;
    const changes = ownChanges([...overwritten.map(([old]): Change => [old, undefined]), [key, batch]]);
    if (this.life.alive) this.appending = changes;
    await new Promise<void>((resolve) => this.life.io(this.latencyMs(), resolve));
    this.failIfFull();
    if (this.failure) throw this.failure;
    this.appending = undefined;
    this.contents.apply(changes);
  }

  async appended(first: number): Promise<Uint8Array[]> {
    return [first, first + 1].flatMap((generation) =>
      this.table.read(batchesOf(generation, `${generation} `)).entries.map(([, batch]) => batch),
    );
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
    if (this.appending && this.random.chance(0.5)) this.contents.apply(this.appending);
    this.appending = undefined;
    const kept = this.random.below(writes.length + 1);
    for (const { undo } of writes.slice(kept).reverse()) if (undo) this.contents.apply(undo);
    for (const { undo, changes } of writes.slice(0, kept)) if (!undo) this.contents.apply(changes);
    return writes;
  }

  private latencyMs(): number {
    return this.disk.writeLatencyMs * (0.5 + this.random.fraction());
  }

  private failIfFull(): void {
    if (!this.disk.failing) return;
    this.failure ??= new WeftnetError('STORAGE', 'The simulated disk is full.');
    for (const write of this.interrupt()) write.reject(this.failure);
  }

  private completeOldest(): void {
    this.failIfFull();
    const write = this.pending.shift();
    if (write && !write.undo) this.contents.apply(write.changes);
    write?.resolve();
  }
}
