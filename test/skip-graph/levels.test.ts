import { expect, test } from 'vitest';
import { MembershipVector } from '../../src/overlays/skip-graph/membership-vector.ts';
import { Chain } from './chain.ts';

const seeds = Array.from({ length: Number(process.env.SEEDS ?? 25) }, (_, i) => i + 1);

test('membership vectors go on for as long as two buckets agree', () => {
  // A pair whose first 32 digits, one whole word of the hash, are the same.
  expect(new MembershipVector(135567).sharedDigits(152191)).toBe(32);
});

test('one insertion or removal at a time leaves the exact skip graph, with no repair', async () => {
  const chain = await Chain.of(120);
  expect(chain.actual()).toEqual(chain.exact());
  while (chain.buckets.length > 1) {
    await chain.retire(chain.buckets[1 + chain.random.below(chain.buckets.length - 1)]);
    if (chain.buckets.length % 20 === 1) expect(chain.actual()).toEqual(chain.exact());
  }
});

test('a new leader rebuilds its levels with no buddy, and until then costs its neighbours no link', async () => {
  const chain = await Chain.of(50);
  const exact = chain.exact();
  for (const index of [0, 1, 17, 30, 49]) {
    const bucket = chain.buckets[index];
    chain.failOver(bucket);
    for (const other of chain.buckets) if (other !== bucket) await other.node.repair();
    expect(chain.actual().toSpliced(index, 1)).toEqual(exact.toSpliced(index, 1));
    chain.failOver(bucket);
    await bucket.node.insert();
    expect(chain.actual()).toEqual(exact);
  }
});

test('links to a silent bucket are kept, and repair reports no change', async () => {
  const chain = await Chain.of(50);
  await chain.settle();
  chain.buckets[20].silent = true;
  expect(await chain.settle()).toBe(0);
  expect(chain.actual()).toEqual(chain.exact());
});

test('level 0 alone rebuilds everything, in about a round for each level', async () => {
  const chain = await Chain.of(128);
  for (const bucket of chain.buckets) chain.failOver(bucket);
  const rounds = await chain.settle();
  expect(chain.actual()).toEqual(chain.exact());
  expect(rounds).toBeGreaterThan(0);
  expect(rounds).toBeLessThanOrEqual(2 * Math.log2(128));
});

test("a bucket's own copy of its link replaces older ones, at level 0 too", async () => {
  const chain = await Chain.of(30);
  await chain.settle();
  for (const bucket of chain.buckets) bucket.self = { ...bucket.self, hint: 1 };
  expect(await chain.settle()).toBe(0);
  const links = chain.buckets.flatMap(({ node }) => node.answer({ kind: 'describe' }).links);
  expect(new Set(links.map(({ hint }) => hint))).toEqual(new Set([1]));
});

test('a bucket that retires in the middle of its repair stops announcing itself', async () => {
  const chain = await Chain.of(50);
  const bucket = chain.buckets[25];
  const repair = bucket.node.repair();
  const removal = chain.retire(bucket);
  chain.sent = [];
  await Promise.all([repair, removal]);
  expect(chain.sent).not.toContain('link');
});

test.each(seeds)('seed %i: searches are never wrong in a storm, and repair then makes it exact', async (seed) => {
  const chain = await Chain.of(1 + (seed % 30), seed);
  const { random } = chain;
  // So few keys that new buckets often start where retired ones did.
  const anyKey = () => chain.anyKey(60);
  const searchOnce = async () => {
    const key = anyKey();
    const holders = new Set();
    watches.set(holders, key);
    const found = await chain.search(key);
    watches.delete(holders);
    if (found) expect(holders).toContain(found.bucket.id);
  };
  const watches = new Map();
  chain.onAnswer = () => {
    for (const [holders, key] of watches) holders.add(chain.holder(key).self.id);
  };
  const events = [
    () => chain.split(anyKey()),
    () => chain.split(anyKey()),
    (bucket) => bucket.self.start && chain.retire(bucket),
    (bucket) => bucket.self.start && random.chance(0.3) && chain.absorb(bucket),
    (bucket) => {
      chain.failOver(bucket);
      return random.chance(0.7) && bucket.node.insert();
    },
    (bucket) => Object.assign(bucket, { silent: random.chance(0.3) }),
    (bucket) => bucket.node.repair(),
    searchOnce,
  ];
  chain.loss = (seed % 3) * 0.05;
  const running = [];
  for (let i = 0; i < 300; i++) {
    running.push(events[random.below(events.length)](chain.any()));
    await chain.delay(40);
  }
  await Promise.all(running);

  chain.loss = 0;
  for (const bucket of chain.buckets) bucket.silent = false;
  for (const { self } of chain.buckets) expect((await chain.search(self.start))?.bucket).toEqual(self);
  await chain.settle();
  expect(chain.actual()).toEqual(chain.exact());
});
