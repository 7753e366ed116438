import { expect, test } from 'vitest';
import { checkRecords } from '../../src/sim/check/records.ts';

const done = { process: 'client', store: 'items', outcome: 'ok' };
const puts = [...'abc'].map((key) => ({
  ...done,
  operation: 'put',
  key,
  value: key,
  call: 0,
  return: 1,
  result: { version: 1 },
}));

test.each([
  [{ gt: 'a' }, 'bc', undefined],
  [{ reverse: true, limit: 2 }, 'cb', undefined],
  [{ gt: 'a' }, 'abc', 'left its range'],
  [{ reverse: true }, 'abc', 'out of order'],
  [{ limit: 1 }, 'abc', 'past its limit'],
  [{ limit: 2 }, 'ac', 'not linearizable'],
  [{ lte: 'c', reverse: true, limit: 1 }, 'b', 'not linearizable'],
  [{ limit: 3 }, 'ab', 'not linearizable'],
])('of the keys a, b and c, a scan for %j that gives "%s" is judged: %s', (query, keys, complaint) => {
  const result = [...keys].map((key) => ({ key, value: key, version: 1 }));
  const scan = { ...done, operation: 'scan', key: '', query, call: 2, return: 3, result };
  expect(checkRecords([...puts, scan])).toEqual(complaint ? [expect.stringContaining(complaint)] : []);
});
