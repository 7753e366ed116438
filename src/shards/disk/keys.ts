import { limits } from '../../core/limits.ts';
import type { KeyRange, StorageView, StoredEntry } from '../../core/ports.ts';
import { afterAll } from '../range.ts';

/** The first character of each kind of key that shards store. The node's own keys start with `n`. */
export const prefixes = {
  /** Then a volume, a table, NUL and a place. */
  data: 'd',
  /** Then a name: a part of a volume that is to be deleted. */
  garbage: 'g',
  /** Alone: the generation of the journal that follows the last checkpoint. */
  generation: 'j',
  /** Then a shard's id: its replica, as of the last checkpoint. */
  replica: 'r',
} as const;

export const pageSize = { limit: 4096, maxBytes: limits.pageBytes } as const;

export function withPrefix(prefix: string): KeyRange {
  return { gte: prefix, lt: prefix + afterAll };
}

/** The least key that sorts after this one. */
export function justAfter(key: string): string {
  return `${key}\0`;
}

export async function* readAll(view: StorageView, prefix: string): AsyncGenerator<StoredEntry> {
  for (let range = withPrefix(prefix); ; ) {
    const { entries, done } = await view.read({ ...range, ...pageSize });
    yield* entries;
    if (done) return;
    range = { ...range, gte: justAfter((entries.at(-1) as StoredEntry)[0]) };
  }
}
