import { invariant } from '../../core/errors.ts';
import type { Entry, Point } from './entries.ts';

/** About what the objects of one entry take on the heap. */
const entryOverheadBytes = 200;

function sizeOf(list: readonly Entry[]): number {
  let total = 0;
  for (const entry of list) total += entry.data.length + entryOverheadBytes;
  return total;
}

/** The entries that follow `base`, in memory. The journal makes them durable. */
export class Log {
  bytes = 0;
  private entries: Entry[] = [];

  constructor(public base: Point) {}

  get lastIndex(): number {
    return this.base.index + this.entries.length;
  }

  get last(): Point {
    return this.pointAt(this.lastIndex);
  }

  /** Nothing for an index outside the log. */
  termAt(index: number): number | undefined {
    if (index > this.base.index) return this.entries[index - this.base.index - 1]?.term;
    return index === this.base.index ? this.base.term : undefined;
  }

  pointAt(index: number): Point {
    const term = this.termAt(index);
    invariant(term !== undefined, 'the index is in the log');
    return { index, term };
  }

  at(index: number): Entry {
    const entry = this.entries[index - this.base.index - 1];
    invariant(entry, 'the entry is in the log');
    return entry;
  }

  /** The entries from `index` on, ending with the one that takes their data to `maxBytes`. */
  from(index: number, maxBytes = Number.POSITIVE_INFINITY): Entry[] {
    const start = index - this.base.index - 1;
    let end = start;
    for (let size = 0; end < this.entries.length && size < maxBytes; end++) {
      size += (this.entries[end] as Entry).data.length;
    }
    return this.entries.slice(start, end);
  }

  /** Puts the entries at `index`, in place of whatever was there or later. */
  write(index: number, added: readonly Entry[]): void {
    invariant(index > this.base.index && index <= this.lastIndex + 1, 'a log has no holes');
    if (index <= this.lastIndex) this.bytes -= sizeOf(this.entries.splice(index - this.base.index - 1));
    for (const entry of added) this.entries.push(entry);
    this.bytes += sizeOf(added);
  }

  /** Forgets the entries up to and including `index`. */
  compact(index: number): void {
    if (index <= this.base.index) return;
    const base = this.pointAt(index);
    this.bytes -= sizeOf(this.entries.splice(0, index - this.base.index));
    this.base = base;
  }
}
