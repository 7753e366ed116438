import { expect, test } from 'vitest';
import { faults } from '../../src/sim/experiments/faults.ts';
import { runFaults } from '../../src/sim/faults/run.ts';

test('a fixed set of fault runs shows no violation, though much happens in them', async () => {
  const { fields, failure } = await faults.run({ seed: 1, seeds: 12, history: '' }, () => {});
  expect(failure).toBeUndefined();
  expect(fields.acknowledged).toBeGreaterThan(2000);
  for (const name of [
    'conflicts',
    'refused',
    'unknownOutcomes',
    'elections',
    'splits',
    'bucketSplits',
    'retirements',
    'snapshots',
    'deduplicated',
    'forgettings',
    'readsFromCopies',
    'readsFromSpecialists',
  ]) {
    expect(fields[name], name).toBeGreaterThan(0);
  }
});

test('a seed replays exactly', async () => {
  const [one, again] = [await runFaults(3), await runFaults(3)];
  expect(again.history.toJsonLines()).toBe(one.history.toJsonLines());
  expect(again.timeline).toEqual(one.timeline);
});
