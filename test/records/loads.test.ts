import { expect, test } from 'vitest';
import { simulate } from '../../src/sim/mesh.ts';

async function setUp(seed) {
  const mesh = await simulate({ nodes: 5, seed, tuning: { initialShards: 8, shardsPerNode: 1 } });
  const loads = [];
  const loader =
    (name, delayMs, result = name) =>
    async () => {
      loads.push(name);
      await new Promise((resolve) => mesh.world.clock.after(delayMs, resolve));
      if (result instanceof Error) throw result;
      return result ?? undefined;
    };
  return { mesh, loads, loader, at: (index) => mesh.node(index).store('cache') };
}

const thousand = (work) => Promise.all(Array.from({ length: 1000 }, (_, index) => work(index % 5)));

test('1,000 callers on five nodes share one load, however long it takes', async () => {
  const { mesh, loads, loader, at } = await setUp(1);
  const values = await mesh.run(
    thousand((node) => at(node).getOrLoad('key', loader('value', 7000), { ttlMs: 60_000 })),
  );
  expect(loads).toEqual(['value']);
  expect(new Set(values)).toEqual(new Set(['value']));
  expect((await mesh.run(at(0).getEntry('key'))).expiresAt).toBeGreaterThan(0);
});

test('a load that finds nothing is shared too, and stores nothing', async () => {
  const { mesh, loads, loader, at } = await setUp(2);
  const values = await mesh.run(thousand((node) => at(node).getOrLoad('key', loader('none', 200, null))));
  expect([loads, new Set(values)]).toEqual([['none'], new Set([undefined])]);
  expect(await mesh.run(at(1).getOrLoad('key', loader('later', 0)))).toBe('later');
});

test.each(['crash', 'pause'])('another caller takes over after a %s of the loader', async (fault) => {
  const { mesh, loader, at } = await setUp(3);
  at(0)
    .getOrLoad('key', loader('first', 6000))
    .catch(() => {});
  await mesh.runFor(100);
  const waiting = at(1).getOrLoad('key', loader('second', 10));
  mesh[fault](0);
  expect(await mesh.run(waiting)).toBe('second');
  if (fault === 'pause') mesh.resume(0);
  await mesh.runFor({ seconds: 10 });
  expect(await mesh.run(at(2).get('key'))).toBe('second');
});

test('a failed load reaches its own callers, and another node tries', async () => {
  const { mesh, loader, at } = await setUp(4);
  const failing = [0, 0].map(() =>
    at(0)
      .getOrLoad('key', loader('bad', 100, new Error('down')))
      .catch((error) => error.message),
  );
  await mesh.runFor(20);
  expect(await mesh.run(Promise.all([...failing, at(1).getOrLoad('key', loader('good', 0))]))).toEqual([
    'down',
    'down',
    'good',
  ]);
});

test.each([
  ['put', (store) => store.put('key', 'written'), 'written'],
  ['delete', (store) => store.delete('key'), undefined],
  ['clear', (store) => store.clear(), undefined],
])('a %s during the load keeps its result out of the store', async (_, write, left) => {
  const { mesh, loader, at } = await setUp(5);
  const loading = at(0).getOrLoad('key', loader('stale', 1500));
  await mesh.runFor(100);
  await mesh.run(write(at(1)));
  expect(await mesh.run(loading)).toBe(left ?? 'stale');
  expect(await mesh.run(at(2).get('key'))).toBe(left);
});

test('a caller that comes after a delete is not given the load from before it', async () => {
  const { mesh, loader, at } = await setUp(6);
  at(0).getOrLoad('key', loader('stale', 500));
  await mesh.runFor(100);
  await mesh.run(at(1).delete('key'));
  expect(await mesh.run(at(0).getOrLoad('key', loader('fresh', 0)))).toBe('fresh');
});

test('a missing key that one node keeps loading does not starve callers on the others', async () => {
  const { mesh, loader, at } = await setUp(7);
  let isBusy = true;
  const busy = (async () => {
    while (isBusy) await at(0).getOrLoad('key', loader('none', 300, null));
  })();
  await mesh.runFor(100);
  for (let round = 0; round < 5; round++) {
    expect(await mesh.run(at(1).getOrLoad('key', loader('none', 300, null), { timeoutMs: 1000 }))).toBeUndefined();
    await mesh.runFor(700);
  }
  isBusy = false;
  await mesh.run(busy);
});

test('a caller that comes after a delete is not told that a load from before it found nothing', async () => {
  const { mesh, loader, at } = await setUp(8);
  const client = await mesh.client();
  const store = client.store('cache');
  const write = client.router.write.bind(client.router);
  let writes = 0;
  // The answer to the second write, which ends the load, is slow.
  client.router.write = async (...request) => {
    const outcome = await write(...request);
    if (++writes === 2) await new Promise((resolve) => mesh.world.clock.after(500, resolve));
    return outcome;
  };
  const early = store.getOrLoad('key', loader('none', 10, null));
  await mesh.runFor(200);
  await mesh.run(at(1).delete('key'));
  expect(await mesh.run(Promise.all([early, store.getOrLoad('key', loader('fresh', 0))]))).toEqual([
    undefined,
    'fresh',
  ]);
});

test('a dead loader is replaced also after all the clocks were set back', async () => {
  const { mesh, loader, at } = await setUp(9);
  await mesh.run(at(0).delete('key'));
  for (let index = 0; index < 5; index++) mesh.machine(index).jumpWallClock(-3_600_000);
  await mesh.runFor({ seconds: 1 });
  at(0).getOrLoad('key', loader('first', 60_000));
  await mesh.runFor(100);
  mesh.crash(0);
  expect(await mesh.run(at(1).getOrLoad('key', loader('second', 10)))).toBe('second');
});

test('close lets a load and an update finish', async () => {
  const { mesh, loader, at } = await setUp(10);
  const client = await mesh.client();
  const store = client.store('cache');
  // biome-ignore lint/suspicious/noThenProperty: some libraries give these in place of promises
  const thenable = { then: (resolve) => loader('updated', 600)().then(resolve) };
  const calls = [store.getOrLoad('a', loader('loaded', 300)), store.update('b', () => thenable)];
  await mesh.runFor(100);
  await mesh.run(Promise.all([client.close(), ...calls]));
  expect(await mesh.run(at(0).getMany(['a', 'b']))).toEqual(['loaded', 'updated']);
});
