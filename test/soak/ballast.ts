import type { WeftnetClient } from '../../src/index.ts';

const keys = Array.from({ length: 1000 }, (_, index) => `key/${index}`);
const value = new Uint8Array(16 * 1024);

/** Enough that each of five nodes has read more than its largest cache holds. */
export const passesToFillCaches = 20;

/**
 * Writes, reads, scans and removes 16 MiB in each pass. The workloads alone would take most of an hour to fill the
 * nodes' caches and write buffers, which could not be told from a leak.
 */
export async function passBallast(client: WeftnetClient, passes: number): Promise<void> {
  const store = client.store('ballast');
  for (let left = passes; left > 0; left--) {
    await store.putMany(keys.map((key) => [key, value]));
    await store.getMany(keys);
    for await (const _ of store.scan());
  }
  await store.clear();
}
