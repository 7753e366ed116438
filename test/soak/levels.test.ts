import { expect, test } from 'vitest';
import { Levels } from './levels.ts';

function complaintsAbout(handlesAt) {
  const levels = new Levels();
  for (let sample = 0; sample < 90; sample++) levels.add('node', { handles: handlesAt(sample) });
  return levels.check();
}

test('use that warms up, swings and spikes has levelled off', () => {
  expect(complaintsAbout((at) => Math.min(at, 25) + (at % 10) + (at === 80 ? 500 : 0))).toEqual([]);
});

test('a slow leak under the same swings has not', () => {
  expect(complaintsAbout((at) => at / 5 + (at % 10))).toEqual([expect.stringContaining('node: handles')]);
});
