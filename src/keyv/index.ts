import { EventEmitter } from 'node:events';
import { checkOptions, invalid, type Rule } from '../node/option-rules.ts';
import type { WeftnetClient } from '../node/types.ts';
import type { Store } from '../records/types.ts';

export interface KeyvWeftnetOptions {
  /** The hashed store that holds the entries. Default `keyv`. */
  name?: string;
}

const name: Rule = { wanted: 'the name of a store', accepts: (value) => typeof value === 'string' };

/**
 * A store for Keyv 5, over a node or a client, which stays the caller's to close. Keyv sets `namespace` on its store,
 * so give each Keyv an adapter of its own.
 */
export class KeyvWeftnet extends EventEmitter {
  /** Keyv offers `iterator()` only for the dialects on its own list, so this names the one that it is most like. */
  readonly opts = { dialect: 'etcd' };
  private readonly store: Store;
  private ownNamespace: string | undefined;
  private keyvs = 0;
  private isShared = false;

  constructor(mesh: Pick<WeftnetClient, 'store'>, options: KeyvWeftnetOptions = {}) {
    super();
    if (typeof mesh?.store !== 'function') {
      throw invalid('KeyvWeftnet needs a node or a client, as `await createNode()` or `await connect()` gives it.');
    }
    checkOptions(options, { name }, 'KeyvWeftnet');
    this.store = mesh.store(options.name ?? 'keyv');
  }

  get namespace(): string | undefined {
    return this.ownNamespace;
  }

  /** Each Keyv that takes the adapter first listens for its errors, which tells a second one from a renaming. */
  set namespace(namespace: string | undefined) {
    const keyvs = this.listenerCount('error');
    this.isShared ||= this.keyvs > 0 && keyvs > this.keyvs && namespace !== this.ownNamespace;
    this.keyvs = keyvs;
    this.ownNamespace = namespace;
  }

  get<Value>(key: string): Promise<Value | undefined> {
    return this.store.get(key) as Promise<Value | undefined>;
  }

  getMany<Value>(keys: string[]): Promise<(Value | undefined)[]> {
    return this.store.getMany(keys) as Promise<(Value | undefined)[]>;
  }

  /** Keyv passes on any number: one that has run out already, or that never will. */
  async set(key: string, value: unknown, ttlMs?: number): Promise<void> {
    if (ttlMs !== undefined && ttlMs < 0) await this.store.delete(key);
    else await this.store.put(key, value, { ttlMs: Number.isFinite(ttlMs) && ttlMs ? ttlMs : undefined });
  }

  delete(key: string): Promise<boolean> {
    return this.store.delete(key);
  }

  async deleteMany(keys: string[]): Promise<boolean> {
    return (await this.store.deleteMany(keys)).every(Boolean);
  }

  async clear(): Promise<void> {
    if (this.isShared) throw invalid('Keyvs with different namespaces share this KeyvWeftnet. Give each its own.');
    await this.store.clear({ prefix: prefixOf(this.namespace) });
  }

  async *iterator<Value>(namespace?: string): AsyncGenerator<[string, Awaited<Value>], void> {
    for await (const { key, value } of this.store.scan({ prefix: prefixOf(namespace) }))
      yield [key, value as Awaited<Value>];
  }
}

function prefixOf(namespace: string | undefined): string {
  return namespace ? `${namespace}:` : '';
}
