import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ReadCache } from '../../src/platform/read-cache.ts';

test('the read cache gives the latest value or none, as it laps itself', () => {
  const cache = new ReadCache(64 * 300);
  const model = new Map();
  const key = fc.string({ unit: fc.constantFrom('\0', 'a', '\xff'), maxLength: 6 });
  const value = fc.option(fc.uint8Array({ maxLength: 320, size: 'max' }), { nil: undefined });
  let hits = 0;
  for (const [changed, bytes, probe] of fc.sample(fc.tuple(key, value, key), { seed: 1, numRuns: 4000 })) {
    cache.delete(changed);
    model.set(changed, bytes);
    if (bytes) cache.set(changed, bytes);
    const found = cache.get(probe);
    if (!found) continue;
    hits++;
    expect(Buffer.compare(found, model.get(probe))).toBe(0);
    found.fill(0);
  }
  expect(hits).toBeGreaterThan(1000);
});

test('a value that is read again and again stays, while those that are read once pass through', () => {
  const cache = new ReadCache(64 * 1000);
  let misses = 0;
  // Sixty laps of the ring. A few misses come from crowded slots.
  for (let n = 0; n < 10_000; n++) {
    cache.set(`key ${n}`, Buffer.alloc(400));
    if (cache.get('hot')) continue;
    misses++;
    cache.set('hot', Buffer.from('v'));
  }
  expect(misses).toBeLessThan(10);
  expect(cache.get('key 5000')).toBeUndefined();
});
