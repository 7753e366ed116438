import type { Range } from '../range.ts';
import { type Descriptor, isOlder } from './descriptor.ts';

/** The latest descriptor known for each part of the key space, with whatever its user keeps beside it. */
export class RangeTable<Row extends { readonly descriptor: Descriptor }> {
  /** In order, and without overlaps. */
  private rows: Row[] = [];

  get all(): readonly Row[] {
    return this.rows;
  }

  find(place: string): Row | undefined {
    const row = this.rows[this.firstEndingAfter(place)];
    return row && row.descriptor.start <= place ? row : undefined;
  }

  /** The nearest rows on each side of a place, the one that holds it first. */
  around(place: string): Row[] {
    const at = this.firstEndingAfter(place);
    const order = this.find(place) ? [at, at - 1, at + 1] : [at - 1, at];
    return order.flatMap((index) => this.rows[index] ?? []);
  }

  overlapping({ start, end }: Range): Row[] {
    const first = this.firstEndingAfter(start);
    let last = first;
    while (last < this.rows.length && (this.rows[last] as Row).descriptor.start < end) last++;
    return this.rows.slice(first, last);
  }

  /** Replaces the rows that it overlaps, unless one of them is later. */
  offer(row: Row): void {
    const replaced = this.overlapping(row.descriptor);
    if (replaced.some(({ descriptor }) => isOlder(row.descriptor, descriptor))) return;
    this.rows.splice(this.firstEndingAfter(row.descriptor.start), replaced.length, row);
  }

  retain(keep: (row: Row) => boolean): void {
    this.rows = this.rows.filter(keep);
  }

  private firstEndingAfter(place: string): number {
    let low = 0;
    let high = this.rows.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.rows[middle] as Row).descriptor.end > place) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
