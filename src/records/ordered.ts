import { invalid } from './arguments.ts';
import { checkOptionNames } from './option-names.ts';
import { RecordStore } from './store.ts';
import type { Entry, OrderedCollection, OrderedScanOptions, ScanOptions } from './types.ts';

/** A store whose keys are in order, which adds the searches for a key's neighbours. */
export class OrderedStore<T> extends RecordStore<T> implements OrderedCollection<T> {
  floor(key: string, options?: ScanOptions): Promise<Entry<T> | undefined> {
    return this.nearest(key, { lte: key, reverse: true }, options);
  }

  lower(key: string, options?: ScanOptions): Promise<Entry<T> | undefined> {
    return this.nearest(key, { lt: key, reverse: true }, options);
  }

  ceiling(key: string, options?: ScanOptions): Promise<Entry<T> | undefined> {
    return this.nearest(key, { gte: key }, options);
  }

  higher(key: string, options?: ScanOptions): Promise<Entry<T> | undefined> {
    return this.nearest(key, { gt: key }, options);
  }

  private async nearest(
    key: string,
    bound: OrderedScanOptions,
    options: ScanOptions = {},
  ): Promise<Entry<T> | undefined> {
    if (typeof key !== 'string') throw invalid('The key', 'a string', key);
    checkOptionNames('A search', options);
    for await (const entry of this.scan({ ...options, ...bound, limit: 1 })) return entry;
    return undefined;
  }
}
