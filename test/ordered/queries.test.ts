import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { simulate } from '../../src/sim/mesh.ts';
import { all, bucketsOf, keysOf, tiny } from './support.ts';

// U+FFFF sorts after U+1F600 in JavaScript, and before it by bytes.
const text = (minLength) =>
  fc
    .array(fc.constantFrom('\0', 'a', 'b', '/', 'é', '\uffff', '😀', '\u{10ffff}'), { minLength, maxLength: 4 })
    .map((parts) => parts.join(''));
const bound = fc.option(text(0), { nil: undefined, freq: 2 });
const range = fc.record({ gt: bound, gte: bound, lt: bound, lte: bound, prefix: bound }, { requiredKeys: [] });
const compare = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

function select(keys, { gt, gte, lt, lte, prefix = '', reverse, limit }) {
  const holds = (key, other, ...signs) => other === undefined || signs.includes(compare(key, other));
  const found = [...keys]
    .filter(
      (key) =>
        key.startsWith(prefix) &&
        holds(key, gt, 1) &&
        holds(key, gte, 1, 0) &&
        holds(key, lt, -1) &&
        holds(key, lte, -1, 0),
    )
    .sort(compare);
  return (reverse ? found.reverse() : found).slice(0, limit);
}

test('every query agrees with a sorted array, while tiny buckets split and retire', async () => {
  const mesh = await simulate({ nodes: 3, seed: 1, tuning: { ...tiny, bucketBytes: 150 } });
  const client = await mesh.client();
  const items = client.ordered('items');
  const model = new Set();
  let mostBuckets = 0;
  const step = fc.record({
    added: fc.array(text(1), { maxLength: 30, size: 'max' }),
    cleared: fc.option(range, { freq: 2 }),
    pauseMs: fc.constantFrom(0, 0, 200, 700),
    scans: fc.array(fc.tuple(range, fc.boolean(), fc.option(fc.nat(20), { nil: undefined, freq: 2 })), {
      minLength: 4,
      maxLength: 4,
    }),
    probe: fc.tuple(text(0), bound),
  });

  for (const [round, { added, cleared, pauseMs, scans, probe }] of fc
    .sample(step, { seed: 1, numRuns: 120 })
    .entries()) {
    await mesh.run(items.putMany(added.map((key) => [key, key])));
    for (const key of added) model.add(key);
    if (cleared && round % 5 === 4) {
      const limits = Object.entries(cleared).filter(([, limit]) => limit !== undefined);
      await mesh.run(items.clear(Object.fromEntries(limits)));
      for (const key of select(model, cleared)) model.delete(key);
    }
    await mesh.runFor(pauseMs);
    mostBuckets = Math.max(mostBuckets, bucketsOf(mesh, 'items').length);

    for (const [bounds, reverse, limit] of [...scans, [{}, round % 2 === 0]]) {
      const query = { ...bounds, reverse, limit };
      const found = await mesh.run(all(items.scan(query)));
      expect({ query, found: found.map(({ key, value }) => [key, value]) }).toEqual({
        query,
        found: select(model, query).map((key) => [key, key]),
      });
    }
    const [key, prefix] = probe;
    const forms = {
      floor: { lte: key, reverse: true },
      lower: { lt: key, reverse: true },
      ceiling: { gte: key },
      higher: { gt: key },
    };
    for (const [name, query] of Object.entries(forms)) {
      expect((await mesh.run(items[name](key, { prefix })))?.key, name).toBe(select(model, { ...query, prefix })[0]);
    }
  }
  expect(mostBuckets).toBeGreaterThan(15);
});

test('pages of large values come in order both ways, from memory and from disk', async () => {
  const mesh = await simulate({ nodes: 1, seed: 2, tuning: { initialShards: 4, bucketBytes: 2 ** 30 } });
  const items = mesh.node(0).ordered('items');
  const keys = Array.from({ length: 60 }, (_, index) => `key-${String(index).padStart(2, '0')}`);
  const put = (chosen) => mesh.run(items.putMany(chosen.map((key) => [key, new Uint8Array(30_000)])));
  await put(keys.filter((_, index) => index % 3 !== 0));
  await mesh.run(mesh.node(0).shards.host.journal.checkpoint());
  await put(keys.filter((_, index) => index % 3 === 0));
  await mesh.run(items.deleteMany(keys.splice(20, 15)));
  expect(await mesh.run(keysOf(items.scan()))).toEqual(keys);
  expect(await mesh.run(keysOf(items.scan({ reverse: true })))).toEqual(keys.toReversed());
});

test('a name takes its kind from its first write, and not from reads or empty deletes', async () => {
  const mesh = await simulate({ nodes: 3, seed: 3, tuning: tiny });
  const [one, other] = [await mesh.client(), await mesh.client()];
  await mesh.run(async () => {
    expect(await one.store('news').get('a')).toBeUndefined();
    expect(await one.store('news').delete('a')).toBe(false);
    expect(await keysOf(one.ordered('users').scan())).toEqual([]);
    expect(await one.ordered('users').floor('a')).toBeUndefined();
    expect(await one.kindOf('news')).toBeUndefined();

    await other.ordered('news').put('a', 1);
    await other.store('users').put('a', 2);
    expect([await one.kindOf('news'), await one.kindOf('users')]).toEqual(['ordered', 'hashed']);
    expect(await one.ordered('news').get('a')).toBe(1);
    for (const wrong of [one.store('news'), one.ordered('users')]) {
      for (const attempt of [
        () => wrong.get('a'),
        () => wrong.put('a', 0),
        () => keysOf(wrong.scan()),
        () => wrong.watch(),
        () => wrong.clear(),
      ]) {
        await expect(attempt()).rejects.toMatchObject({ code: 'WRONG_KIND' });
      }
    }
  });
});

test('of first writes that race, those of one kind all win and the rest all fail', async () => {
  const mesh = await simulate({ nodes: 3, seed: 4, tuning: tiny });
  for (const name of ['a', 'b', 'c', 'd']) {
    const attempts = [0, 1, 2].flatMap((index) =>
      ['ordered', 'store'].map((kind) => ({ kind, node: mesh.node(index) })),
    );
    if (name > 'b') attempts.reverse();
    const outcomes = await mesh.run(
      Promise.all(
        attempts.map(({ kind, node }) =>
          node[kind](name)
            .increment('n')
            .then(
              () => kind,
              (error) => error.code,
            ),
        ),
      ),
    );
    const winner = (await mesh.run(mesh.node(0).kindOf(name))) === 'ordered' ? 'ordered' : 'store';
    expect(outcomes).toEqual(attempts.map(({ kind }) => (kind === winner ? kind : 'WRONG_KIND')));
    expect(await mesh.run(mesh.node(0)[winner](name).get('n'))).toBe(3);
  }
});

test('a hashed watch of an unused name is told when the name becomes ordered', async () => {
  const mesh = await simulate({ nodes: 1, seed: 5, tuning: tiny });
  const changes = await mesh.run(mesh.node(0).store('new').watch());
  await mesh.run(mesh.node(0).ordered('new').put('a', 1));
  await expect(mesh.run(changes.next())).rejects.toMatchObject({ code: 'WRONG_KIND' });
});

test('bounds on a hashed store, and a limit on clear, are refused before anything is deleted', async () => {
  const mesh = await simulate({ nodes: 1, seed: 5, tuning: tiny });
  const [hashed, ordered] = [mesh.node(0).store('hashed'), mesh.node(0).ordered('ordered')];
  await mesh.run(Promise.all([hashed.put('a', 1), ordered.put('a', 1)]));
  for (const attempt of [
    () => hashed.clear({ gt: 'z' }),
    () => ordered.clear({ limit: 0 }),
    () => ordered.clear({ gt: 5 }),
    () => ordered.clear({ lt: null }),
    () => ordered.floor(undefined),
    () => keysOf(ordered.scan({ limit: -1 })),
  ]) {
    await expect(mesh.run(attempt)).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  }
  expect(await mesh.run(Promise.all([hashed.get('a'), ordered.get('a')]))).toEqual([1, 1]);
});

test('a repeated scan reads no disk, yet sees every change at once', async () => {
  const mesh = await simulate({ nodes: 1, seed: 6, tuning: tiny });
  const items = mesh.node(0).ordered('items');
  const content = async () => (await mesh.run(all(items.scan()))).map(({ key, value }) => key + value).join();
  await mesh.run(items.putMany(['a', 'b', 'c'].map((key) => [key, 1])));
  expect(await content()).toBe('a1,b1,c1');
  const reads = vi.spyOn(bucketsOf(mesh, 'items')[0].replica.state, 'read');
  expect(await content()).toBe('a1,b1,c1');
  expect(reads).not.toHaveBeenCalled();
  await mesh.run(items.increment('a'));
  expect(await content()).toBe('a2,b1,c1');
  await mesh.run(items.delete('b'));
  expect(await content()).toBe('a2,c1');
  await mesh.run(items.touch('c', { ttlMs: 50 }));
  expect((await mesh.run(all(items.scan())))[1].expiresAt).toBeDefined();
  await mesh.runFor(51);
  expect(await content()).toBe('a2');
});
