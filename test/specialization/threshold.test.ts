import { expect, test } from 'vitest';
import { Threshold } from '../../src/records/copies/threshold.ts';

function after(loans, hitsPerLoan) {
  const threshold = new Threshold();
  for (let loan = 1; loan <= loans; loan++) threshold.noteLoan(loan * hitsPerLoan, 0);
  return threshold;
}

test('loans that are read again leave the mark where it is', () => {
  expect(after(20_000, 4).at(0)).toBe(3);
});

test('loans that are not read again raise the mark to a limit, and it sinks back in time', () => {
  const threshold = after(20_000, 0.5);
  expect([0, 10, 20, 30, 40, 50, 60].map((seconds) => threshold.at(seconds * 1000))).toEqual([8, 7, 6, 5, 4, 3, 3]);
});

test('only while the mark is raised are reads sampled', () => {
  const threshold = new Threshold();
  const counted = () => Array.from({ length: 70 }, () => threshold.skipsRead()).filter((skips) => !skips).length;
  expect(counted()).toBe(70);
  for (let loans = 0; loans < 2000; loans++) threshold.noteLoan(0, 0);
  expect(counted()).toBe(10);
  threshold.at(10_000);
  expect(counted()).toBe(70);
});
