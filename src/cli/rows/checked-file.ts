import { limits } from '../../core/limits.ts';
import { keyBytes } from '../../records/keys.ts';
import { encodeValue } from '../../records/values.ts';
import { badInput } from '../exit.ts';
import type { OnProgress } from '../progress.ts';
import type { ReadFlags } from '../text.ts';
import type { DateOrder } from './date-spellings.ts';
import { KeyColumns, type KeyedRow } from './keys.ts';
import { located } from './row.ts';
import { RowFile } from './row-file.ts';

export interface FileFlags extends ReadFlags {
  key?: string[];
  onDuplicate?: 'first' | 'last';
  dateOrder?: DateOrder;
}

export type Batch = [key: string, value: unknown][];

// Large enough that each of a mesh's shards gets several records for one log entry, and small enough to hold two.
const batchRows = 4096;
const batchBytes = limits.maxValueBytes;

/** A file whose every row is known to be storable. It holds the keys and a few numbers a row, and never the values. */
export class CheckedFile {
  /** For each key, the index of the row that is stored. */
  private readonly winners = new Map<string, number>();
  /** For keys whose cells hold a slash, where the cells end. */
  private readonly seams = new Map<string, string>();
  private readonly expiries = new Map<string, number>();
  private readonly lines: number[] = [];
  private readonly sizes: number[] = [];
  private allExported = true;
  private anyOrdered = false;

  private constructor(
    private readonly file: RowFile,
    private readonly keys: KeyColumns,
    private readonly onDuplicate: FileFlags['onDuplicate'],
  ) {}

  static async check(path: string, flags: FileFlags, onProgress?: OnProgress): Promise<CheckedFile> {
    const keys = new KeyColumns(flags.key ?? [], flags.dateOrder);
    const checked = new CheckedFile(await RowFile.open(path, keys.names, flags), keys, flags.onDuplicate);
    const passes = keys.mayHoldDates ? 2 : 1;
    const during =
      (pass: number): OnProgress =>
      (done, total = 0) =>
        onProgress?.(pass * total + done, passes * total);
    if (keys.mayHoldDates) await checked.settleDates(during(0));
    for await (const row of checked.file.rows(during(passes - 1))) {
      const index = checked.lines.push(row.line) - 1;
      checked.allExported &&= row.exported !== undefined;
      try {
        checked.admit(keys.keyed(row), index);
      } catch (error) {
        throw located(checked.place(index), error);
      }
    }
    return checked;
  }

  /** The records that it gives. */
  get records(): number {
    return this.winners.size;
  }

  /** The rows that lose to another with the same key. */
  get duplicates(): number {
    return this.lines.length - this.winners.size;
  }

  /** Whether it is the export of an ordered collection. */
  get isOrdered(): boolean {
    return this.anyOrdered;
  }

  expiresAt(key: string): number | undefined {
    return this.expiries.get(key);
  }

  get notes(): readonly string[] {
    const rekeyed = this.allExported && this.records > 0 && this.keys.names.length > 0;
    return [
      ...this.file.reader.notes,
      ...this.keys.notes,
      ...(rekeyed ? ['This looks like an export. To restore one, with its TTLs, leave out --key.'] : []),
    ];
  }

  /** Reads the file again. No key comes twice, so batches may be stored in any order. */
  async *batches(): AsyncGenerator<Batch> {
    await this.assertUnchanged();
    let batch: Batch = [];
    let bytes = 0;
    let index = -1;
    for await (const row of this.file.rows()) {
      const { key, value } = this.keys.keyed(row);
      if (this.winners.get(key) !== ++index) continue;
      bytes += this.sizes[index] as number;
      if (batch.push([key, value]) < batchRows && bytes < batchBytes) continue;
      yield batch;
      batch = [];
      bytes = 0;
    }
    await this.assertUnchanged();
    if (batch.length > 0) yield batch;
  }

  private async settleDates(onProgress: OnProgress): Promise<void> {
    let index = 0;
    for await (const row of this.file.rows(onProgress)) {
      const place = this.file.reader.place(row.line, index++);
      try {
        this.keys.observe(row, place);
      } catch (error) {
        throw located(place, error);
      }
    }
    this.keys.settle();
  }

  private admit({ key, value, seams, expiresAt, isOrdered = false }: KeyedRow, index: number): void {
    // The library's own checks, so that what passes here is not refused halfway through.
    keyBytes(key);
    this.sizes.push(encodeValue(value).length);
    const earlier = this.winners.get(key);
    if (earlier !== undefined) {
      const clash = `The key "${key}" is also on ${this.place(earlier)}`;
      if (this.seams.get(key) !== seams) {
        throw badInput(`${clash}, from different cells that hold "/". Choose other --key columns, or another order.`);
      }
      if (!this.onDuplicate) {
        const advice = 'Add a column to --key, or pass --on-duplicate first or last.';
        throw badInput([`${clash}.`, advice, ...this.keys.notes].join(' '));
      }
      if (this.onDuplicate === 'first') return;
    }
    this.winners.set(key, index);
    if (seams !== undefined) this.seams.set(key, seams);
    if (expiresAt === undefined) this.expiries.delete(key);
    else this.expiries.set(key, expiresAt);
    this.anyOrdered ||= isOrdered;
  }

  private place(index: number): string {
    return this.file.reader.place(this.lines[index] as number, index);
  }

  private async assertUnchanged(): Promise<void> {
    if (await this.file.hasChanged())
      throw badInput(`${this.file.path} changed after it was checked. Import it again.`);
  }
}
