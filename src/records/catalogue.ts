import QuickLRU from 'quick-lru';
import type { WaitOptions } from '../core/wait-options.ts';
import { tableOf } from './keys.ts';
import { hashed, type Kind, ordered } from './layout.ts';
import { OrderedStore } from './ordered.ts';
import { RecordStore } from './store.ts';
import { type Access, Table } from './table.ts';
import { hashedName, namesTable, systemTable } from './tables.ts';

const remembered = 10_000;

/** Opens stores. Opening one again gives the same, so that its callers share their loads and take turns at updates. */
export class Catalogue {
  private readonly stores = new QuickLRU<string, RecordStore<unknown>>({ maxSize: remembered });

  constructor(private readonly access: Access) {}

  hashed<T>(name: string): RecordStore<T> {
    const table = tableOf(name);
    return this.open(`h${table}`, () => new RecordStore<T>(name, new Table(table, this.access, hashed, name)));
  }

  ordered<T>(name: string): OrderedStore<T> {
    const table = tableOf(name);
    return this.open(`o${table}`, () => new OrderedStore<T>(name, new Table(table, this.access, ordered, name)));
  }

  system<T>(name: string): RecordStore<T> {
    return this.open(`s${name}`, () => new RecordStore<T>(name, new Table(systemTable(name), this.access)));
  }

  /** Every name in use, with what `Names` keeps for it. Only for reading. */
  names(): Pick<RecordStore<number>, 'scan'> {
    return new RecordStore<number>('names', new Table(namesTable, this.access));
  }

  async kindOf(name: string, options: WaitOptions | undefined): Promise<Kind | undefined> {
    tableOf(name);
    const first = await this.access.names.find(name, undefined, options);
    return first === undefined ? undefined : first === hashedName ? 'hashed' : 'ordered';
  }

  private open<Store>(key: string, make: () => Store): Store {
    const store = (this.stores.get(key) as Store | undefined) ?? make();
    this.stores.set(key, store as RecordStore<unknown>);
    return store;
  }
}
