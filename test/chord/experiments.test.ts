import { expect, test } from 'vitest';
import { experiments } from '../../src/sim/experiments/registry.ts';

async function run(name: string, settings: object, seed = 1) {
  return (await experiments[name].run({ seed, ...settings }, () => {})).fields;
}

test('paths are as long as the paper says, and join messages grow no faster than log²N', async () => {
  const { stages, wrong } = await run('chord-paths', { nodes: 800, lookups: 1000 });
  expect([stages.length, wrong]).toEqual([4, 0]);
  for (const { meanHops, paperHops } of stages) expect(Math.abs(meanHops / paperHops - 1)).toBeLessThan(0.1);
  const [first, , , last] = stages;
  expect(last.joinMessages).toBeGreaterThan(first.joinMessages);
  expect(last.joinMessages / first.joinMessages).toBeLessThan(last.log2Squared / first.log2Squared);
});

test('failures cost hops and timeouts, and never a right answer', async () => {
  const fields = await run('chord-failures', { nodes: 80, lookups: 400, fail: [0, 0.5], spread: 0 });
  for (const [intact, halved] of [fields.defaultSettings, fields.paperSettings]) {
    expect([intact.meanTimeouts, intact.wrong, halved.wrong]).toEqual([0, 0, 0]);
    expect(halved.meanTimeouts).toBeGreaterThan(0.5);
    expect(halved.meanHops).toBeGreaterThan(intact.meanHops);
  }
  const later = await run('chord-failures', { nodes: 80, lookups: 400, fail: [0.5], spread: 20 });
  expect(later.meanTimeouts).toBeLessThan(fields.meanTimeouts / 2);
});

test('churn that is too fast for any ring shows up as failures', async () => {
  const { runs } = await run('chord-churn', { nodes: 100, lookups: 300, rate: [0.02, 3] });
  expect(runs[0].failuresPer10k).toBe(0);
  expect(runs[1].failuresPer10k).toBeGreaterThan(0);
});

test('choosing fingers by round trip lowers the stretch', async () => {
  const rtt = Array.from({ length: 90 }, (_, a) => Array.from({ length: 90 }, (_, b) => Math.abs(a - b)));
  const { runs } = await run('chord-stretch', { rtt, nodes: 0, lookups: 1000 });
  expect(runs.map(({ wrong }) => wrong)).toEqual([0, 0, 0]);
  expect(runs[2].medianStretch).toBeGreaterThanOrEqual(1);
  expect(runs[2].medianStretch).toBeLessThan(0.8 * runs[0].medianStretch);
});

test('the seed alone decides the output', async () => {
  const settings = { nodes: 60, lookups: 200, rate: [0.4] };
  const first = await run('chord-churn', settings);
  expect(await run('chord-churn', settings)).toEqual(first);
  expect(await run('chord-churn', settings, 2)).not.toEqual(first);
});
