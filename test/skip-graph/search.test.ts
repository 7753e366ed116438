import { expect, test } from 'vitest';
import { search, searchBelow } from '../../src/overlays/skip-graph/search.ts';
import { Chain } from './chain.ts';

test('from any bucket, a search agrees with a sorted array and never needs the first bucket', async () => {
  const chain = await Chain.of(200);
  chain.firstCalls = 0;
  const keys = ['', '\xfe', ...chain.buckets.flatMap(({ self }) => [self.start, chain.anyKey()])];
  let steps = 0;
  chain.sent = [];
  for (const key of keys) {
    const found = await chain.search(key);
    expect(found.bucket).toEqual(chain.holder(key).self);
    steps += found.steps;
  }
  expect([steps, chain.firstCalls]).toEqual([chain.sent.length, 0]);
  expect(steps / keys.length).toBeLessThan(Math.log2(200) + 2);
});

test('the search below a start finds the left neighbour, and nothing lies below the first', async () => {
  const chain = await Chain.of(60);
  for (const [index, { self }] of chain.buckets.entries()) {
    const found = await searchBelow(chain.ask, [chain.any().self], chain.first, self.start);
    expect(found?.bucket).toEqual(chain.buckets[index - 1]?.self);
  }
});

test('a good guess takes one step, and a retired one falls back to the next, then to the first bucket', async () => {
  const chain = await Chain.of(40);
  const [left, gone] = chain.buckets.slice(20);
  const key = gone.self.start;
  expect(await chain.search(key, [gone.self, left.self])).toEqual({ bucket: gone.self, steps: 1 });
  chain.absorb(gone);
  chain.firstCalls = 0;
  expect(await chain.search(key, [gone.self, left.self])).toEqual({ bucket: left.self, steps: 2 });
  expect(chain.firstCalls).toBe(0);
  expect((await chain.search(key, [gone.self])).bucket).toEqual(left.self);
  expect((await chain.search(key, [])).bucket).toEqual(left.self);
  expect(await search(chain.ask, [gone.self], async () => undefined, key)).toBeUndefined();
});

test('with every hint lost, level 0 still leads to the key', async () => {
  const chain = await Chain.of(40);
  for (const bucket of chain.buckets) chain.failOver(bucket);
  for (const { self } of chain.buckets) expect((await chain.search(self.start)).bucket).toEqual(self);
});

test('a search goes round silent buckets, and soon gives up on one that holds the key', async () => {
  const chain = await Chain.of(300);
  for (const bucket of chain.buckets) bucket.silent = chain.random.chance(0.2);
  const answering = chain.buckets.filter(({ silent }) => !silent);
  let missed = 0;
  for (const { self, silent } of chain.buckets) {
    chain.sent = [];
    const found = await chain.search(self.start, [answering[chain.random.below(answering.length)].self]);
    if (found) expect([found.bucket, silent]).toEqual([self, false]);
    else if (!silent) missed++;
    expect(chain.sent.length).toBeLessThan(50);
  }
  expect(missed / answering.length).toBeLessThan(0.01);
});
