import { expect, test } from 'vitest';
import { experiments } from '../../src/sim/experiments/registry.ts';

const run = async (buckets: number, seed = 1) =>
  (await experiments['skip-graph'].run({ seed, buckets, searches: 200 }, () => {})).fields;

test('searches and insertions grow as log n, and failures leave the graph connected until most are gone', async () => {
  const { stages, failed, wrong, connectedPercent } = await run(3000);
  expect([stages.map(({ buckets }) => buckets), wrong]).toEqual([[30, 300, 3000], 0]);
  for (const { buckets, meanHops, insertMessages } of stages) {
    expect(meanHops).toBeGreaterThan(Math.log2(buckets) / 2);
    expect(meanHops).toBeLessThan(Math.log2(buckets) + 2);
    expect(insertMessages).toBeGreaterThan(2 * Math.log2(buckets));
    expect(insertMessages).toBeLessThan(5 * Math.log2(buckets));
  }
  expect(connectedPercent).toBeGreaterThan(98);
  expect(failed.at(-1).connectedPercent).toBeLessThan(70);
});

test('the seed alone decides the output', async () => {
  const first = await run(50);
  expect(await run(50)).toEqual(first);
  expect(await run(50, 2)).not.toEqual(first);
});
