import fc from 'fast-check';
import { expect, test } from 'vitest';
import { WeftnetError } from '../../src/core/errors.ts';
import { afterAll } from '../../src/shards/range.ts';
import { History } from '../../src/sim/check/history.ts';
import { checkRecords } from '../../src/sim/check/records.ts';
import { unserved } from '../../src/sim/check/served.ts';

const op = (operation, [call, end], fields) => ({
  process: 'p',
  store: 's',
  operation,
  key: 'k',
  call,
  return: end,
  outcome: 'ok',
  ...fields,
});
const put = (span, value, version, more?) => op('put', span, { value, result: { version }, ...more });
const lost = (span, value, more?) => op('put', span, { value, outcome: 'unknown', ...more });
const get = (span, result) => op('get', span, { result });
const entry = (span, value, version) => op('getEntry', span, { result: { value, version } });
const remove = (span, result, more?) => op('delete', span, { result, ...more });
const scan = (span, ...result) => op('scan', span, { key: '', result });
const a1 = { key: 'k', value: 'a', version: 1 };
const first = put([0, 1], 'a', 1);

test.each(
  Object.entries({
    'reads that overlap a write, seeing the old value and then the new': [
      first,
      put([2, 9], 'b', 2),
      get([3, 4], 'a'),
      get([5, 6], 'b'),
    ],
    'a lost write that never happens': [first, lost([2, 3], 'b'), get([8, 9], 'a')],
    'a lost write that happens long after its caller gave up': [
      lost([0, 1], 'b'),
      put([2, 3], 'a', 1),
      get([4, 5], 'a'),
      entry([8, 9], 'b', 7),
    ],
    'a write whose caller died': [lost([0, null], 'b'), get([8, 9], 'b')],
    'a conflict that only a lost write explains': [
      first,
      lost([2, 3], 'b'),
      put([4, 5], 'c', 0, { ifVersion: 1, outcome: 'conflict' }),
    ],
    'two lost deletes, each used once': [
      remove([0, 1], undefined, { outcome: 'unknown' }),
      remove([0, 1], undefined, { outcome: 'unknown' }),
      put([2, 3], 'a', 1),
      get([4, 5], null),
      put([6, 7], 'b', 2),
      get([8, 9], null),
    ],
    'a scan that misses a key that was away for a moment': [
      first,
      scan([2, 9]),
      remove([3, 4], true),
      put([5, 6], 'b', 2),
    ],
    'a scan that gives a value replaced while it ran': [first, scan([2, 9], a1), put([3, 4], 'b', 2)],
    'a clear that empties a key': [first, op('clear', [2, 3], { key: '' }), get([4, 5], null)],
  }),
)('accepts %s', (_, history) => {
  expect(checkRecords(history)).toEqual([]);
});

test.each(
  Object.entries({
    'a stale read': [first, put([2, 3], 'b', 2), get([4, 5], 'a')],
    'an acknowledged write that vanishes': [first, get([2, 3], null)],
    'a read from the future': [get([0, 1], 'a'), put([2, 3], 'a', 1)],
    'the new value and then the old': [first, put([2, 9], 'b', 2), get([3, 4], 'b'), get([5, 6], 'a')],
    'a refused write that took effect': [put([0, 1], 'a', 0, { outcome: 'failed' }), get([2, 3], 'a')],
    'a conflict that took effect': [
      first,
      put([2, 3], 'b', 0, { ifVersion: 0, outcome: 'conflict' }),
      get([4, 5], 'b'),
    ],
    'a conflict without cause': [first, put([2, 3], 'b', 0, { ifVersion: 1, outcome: 'conflict' })],
    'a lost write that happens twice': [lost([0, 1], 'b'), get([2, 3], 'b'), put([4, 5], 'a', 5), get([6, 7], 'b')],
    'a lost write whose condition never held': [first, lost([2, 3], 'b', { ifVersion: 0 }), get([4, 5], 'b')],
    'two winners of one condition': [
      first,
      put([2, 5], 'b', 2, { ifVersion: 1 }),
      put([3, 6], 'c', 3, { ifVersion: 1 }),
    ],
    'a version that repeats after a delete': [first, remove([2, 3], true), put([4, 5], 'b', 1)],
    'one value under two versions': [lost([0, 1], 'a'), entry([2, 3], 'a', 1), entry([4, 5], 'a', 2)],
    'two deletes that both found the record': [first, remove([2, 5], true), remove([3, 6], true)],
    'a scan that misses a key that was there throughout': [first, scan([2, 9]), put([3, 4], 'b', 2)],
    'a scan that gives a key twice': [first, scan([2, 3], a1, a1)],
    'a scan that gives a key that nobody wrote': [scan([2, 3], a1)],
    'a scan that leaves its prefix': [first, { ...scan([2, 3], a1), key: 'other' }],
    'a key that survives a clear': [first, op('clear', [2, 3], { key: '' }), get([4, 5], 'a')],
  }),
)('rejects %s', (_, history) => {
  expect(checkRecords(history)).toHaveLength(1);
});

/** A plain register, with nothing of the checker's. It gives the next state and what the caller is told. */
function perform(state, { operation, value, ifVersion }, version) {
  const present = state.record?.version ?? 0;
  if (operation === 'get') return [state, 'ok', state.record?.value ?? null];
  if (operation === 'getEntry') return [state, 'ok', state.record];
  if (ifVersion !== undefined && ifVersion !== present) return [state, 'conflict', undefined];
  if (operation === 'delete') return [{ ...state, record: null }, 'ok', present !== 0];
  return version > state.highest ? [{ highest: version, record: { value, version } }, 'ok', { version }] : [];
}

const empty = { highest: 0, record: null };
/** Halves too, since the checker does not count on a gap between two versions being too small for a lost write. */
const anyVersion = Array.from({ length: 14 }, (_, half) => (half + 1) / 2);

function bruteForce(left, state = empty) {
  const owed = left.filter(({ outcome }) => outcome !== 'unknown');
  if (owed.length === 0) return true;
  return left.some((next) => {
    if (owed.some((other) => other.return < next.call)) return false;
    const isLost = next.outcome === 'unknown';
    const versions = isLost && next.operation === 'put' ? anyVersion : [next.result?.version ?? Infinity];
    return versions.some((version) => {
      const [after, outcome, result] = perform(state, next, version);
      const fits = isLost || (outcome === next.outcome && JSON.stringify(result) === JSON.stringify(next.result));
      return (
        after &&
        fits &&
        bruteForce(
          left.filter((other) => other !== next),
          after,
        )
      );
    });
  });
}

const step = fc.record({
  operation: fc.constantFrom('put', 'put', 'get', 'getEntry', 'delete'),
  ifVersion: fc.constantFrom(undefined, undefined, undefined, 0, 1, 2),
  isLost: fc.constantFrom(false, false, true),
  // The steps run in order, so a history is sound unless these times hide that order.
  call: fc.nat(12),
  duration: fc.nat(8),
});

test('agrees with trying every order, on small random histories', () => {
  const verdicts = { true: 0, false: 0 };
  const property = fc.property(fc.array(step, { minLength: 3, maxLength: 6 }), (steps) => {
    let state = empty;
    const history = steps.map(({ operation, ifVersion, isLost, call, duration }, value) => {
      const request = op(operation, [call, call + duration], {
        ...(operation === 'put' && { value }),
        ...(!operation.startsWith('get') && { ifVersion }),
      });
      const [after, outcome, result] = perform(state, request, state.highest + 1);
      state = after;
      return { ...request, ...(isLost ? { outcome: 'unknown' } : { outcome, result }) };
    });
    const isSound = bruteForce(history);
    verdicts[isSound]++;
    expect(checkRecords(history).length === 0).toBe(isSound);
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
  expect(Math.min(verdicts.true, verdicts.false)).toBeGreaterThan(500);
});

test('finds one stale read behind hundreds of lost writes', () => {
  const history = Array.from({ length: 200 }, (_, turn) => [
    lost([10 * turn, 10 * turn + 1], `lost ${turn}`),
    remove([10 * turn, 10 * turn + 1], undefined, { outcome: 'unknown' }),
    put([10 * turn + 2, 10 * turn + 3], turn, turn + 1),
  ]).flat();
  expect(checkRecords([...history, get([5000, 5001], 'lost 7')])).toEqual([]);
  expect(checkRecords([...history, get([5000, 5001], 7)])).toHaveLength(1);
});

test('a history records each outcome, and exports one line for each operation', async () => {
  let now = 0;
  const history = new History(() => now++);
  const call = { process: 'p', store: 's', operation: 'put', key: 'k', value: 1 };
  await history.record(call, async () => ({ version: 1 }));
  for (const code of ['CONFLICT', 'UNAVAILABLE', 'OUTCOME_UNKNOWN'])
    await history.record(call, () => Promise.reject(new WeftnetError(code, '')));
  history.record(call, () => new Promise(() => {}));
  expect(
    history
      .toJsonLines()
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { ...call, call: 0, return: 1, outcome: 'ok', result: { version: 1 } },
    { ...call, call: 2, return: 3, outcome: 'conflict' },
    { ...call, call: 4, return: 5, outcome: 'failed' },
    { ...call, call: 6, return: 7, outcome: 'unknown' },
    { ...call, call: 8, return: null, outcome: 'unknown' },
  ]);
  await expect(history.record(call, () => Promise.reject(new TypeError('a bug')))).rejects.toThrow('a bug');
});

test('a place counts as served only if some moment covers it', () => {
  const moment = (...ranges) => new Map([['news', ranges.map(([start, end]) => ({ start, end }))]]);
  const [leftAway, rightAway] = [moment(['b', afterAll]), moment(['', 'a'], ['a', 'c'])];
  expect(unserved(leftAway, rightAway)).toBeUndefined();
  expect(unserved(rightAway)).toContain('place c of');
  expect(unserved(leftAway, moment(['', 'a']), moment())).toContain('place a of');
});
