import { describe, expect, test } from 'vitest';
import { simulate } from '../../src/sim/mesh.ts';

const tuning = { initialShards: 8, shardsPerNode: 1 };
const dataKeys = async (mesh, index) => {
  const { host } = mesh.node(index).shards;
  await mesh.run(host.journal.checkpoint());
  const page = await mesh.run(host.storage.read({ gte: 'd', lt: 'e', limit: 1e6, maxBytes: 1e9 }));
  return page.entries.map(([key]) => key).filter((key) => key.includes('cache\0'));
};

describe('a TTL', () => {
  test('ends the record on time, and removes it from every disk', async () => {
    const mesh = await simulate({ nodes: 3, seed: 1, tuning });
    const store = mesh.node(0).store('cache');
    const rows = Array.from({ length: 700 }, (_, index) => [`key-${index}`, index]);
    await mesh.run(store.putMany(rows, { ttlMs: 1000 }));
    const { expiresAt } = await mesh.run(store.getEntry('key-1'));
    expect(expiresAt - mesh.world.clock.wall()).toBeGreaterThan(900);
    expect((await dataKeys(mesh, 1)).length).toBeGreaterThan(0);

    await mesh.runFor(expiresAt - mesh.world.clock.wall() - 20);
    expect(await mesh.run(store.get('key-1'))).toBe(1);
    await mesh.runFor(40);
    expect(await mesh.run(store.get('key-1'))).toBeUndefined();
    await mesh.runFor({ seconds: 2 });
    for (const index of [0, 1, 2]) expect(await dataKeys(mesh, index)).toEqual([]);
  });

  test('is cleared by put, kept by update and increment, and renewed by touch', async () => {
    const mesh = await simulate({ nodes: 3, seed: 2, tuning });
    const store = mesh.node(0).store('cache');
    await mesh.run(async () => {
      for (const key of ['put', 'updated', 'counted', 'touched']) await store.put(key, 1, { ttlMs: 1000 });
      await store.put('put', 2);
      await store.update('updated', (old) => old + 1);
      await store.increment('counted', 1, { ttlMs: 60_000 });
      const { version } = await store.getEntry('touched');
      expect(await store.touch('touched', { ttlMs: 5000 })).toBe(true);
      expect(await store.touch('missing', { ttlMs: 5000 })).toBe(false);
      expect(await store.getEntry('touched')).toMatchObject({ version });
    });
    await mesh.runFor(1100);
    expect(await mesh.run(store.getMany(['put', 'updated', 'counted', 'touched']))).toEqual([
      2,
      undefined,
      undefined,
      1,
    ]);
    expect(await mesh.run(store.increment('counted'))).toBe(1);
    await mesh.runFor(4000);
    const left = await mesh.run(async () => {
      const keys = [];
      for await (const { key } of store.scan()) keys.push(key);
      return keys.sort();
    });
    expect(left).toEqual(['counted', 'put']);
  });

  test('D7: holds through a move and a restart, and the record never returns', async () => {
    const mesh = await simulate({ nodes: 3, seed: 3, tuning });
    const store = (await mesh.client()).store('cache');
    await mesh.run(store.put('session', 'data', { ttlMs: 20_000 }));
    const { expiresAt } = await mesh.run(store.getEntry('session'));
    for (let added = 0; added < 3; added++) await mesh.add();
    for (const index of [0, 1, 2]) await mesh.run(mesh.node(index).drain());
    await mesh.run(Promise.all([3, 4, 5].map((index) => mesh.reboot(index))));
    expect(await mesh.run(store.getEntry('session'))).toMatchObject({ value: 'data', expiresAt });

    await mesh.runFor(expiresAt - mesh.world.clock.wall() + 10);
    expect(await mesh.run(store.get('session'))).toBeUndefined();
    for (const index of [3, 4, 5]) mesh.machine(index).jumpWallClock(-3_600_000);
    await mesh.run(Promise.all([3, 4, 5].map((index) => mesh.reboot(index))));
    expect(await mesh.run(store.get('session'))).toBeUndefined();
  });

  test('is not cut short by a stall of the leader, whatever its heartbeats were doing', async () => {
    const mesh = await simulate({ nodes: 3, seed: 8, tuning: { initialShards: 1, shardsPerNode: 0 }, latencyMs: 40 });
    const store = (await mesh.client()).store('cache');
    const { owner } = await mesh.run(mesh.node(0).lookup('key'));
    for (let stalls = 0; stalls < 40; stalls++) {
      await mesh.runFor(1000 + 13 * stalls);
      mesh.pause(owner);
      await mesh.runFor(1000);
      mesh.resume(owner);
      await mesh.runFor(160);
      const askedAt = mesh.world.clock.wall();
      await mesh.run(store.put('key', 1, { ttlMs: 5000 }));
      expect((await mesh.run(store.getEntry('key'))).expiresAt).toBeGreaterThanOrEqual(askedAt + 5000);
    }
  });

  test("is not cut short by one wrong clock in three, even the leader's", async () => {
    const mesh = await simulate({ nodes: 3, seed: 4, tuning });
    const store = (await mesh.client()).store('cache');
    await mesh.run(store.put('session', 'data', { ttlMs: 60_000 }));
    mesh.machine((await mesh.run(mesh.node(0).lookup('session'))).owner).jumpWallClock(3_600_000);
    await mesh.runFor({ seconds: 30 });
    await mesh.run(store.put('other', 1));
    expect(await mesh.run(store.get('session'))).toBe('data');
  });
});

describe('counters and updates', () => {
  test('count every increment and every update from every node', async () => {
    const mesh = await simulate({ nodes: 3, seed: 5, tuning });
    const each = (work) =>
      [0, 1, 2].flatMap((index) => Array.from({ length: 100 }, () => work(mesh.node(index).store('n'))));
    const counted = await mesh.run(Promise.all(each((store) => store.increment('hits'))));
    expect(counted.sort((a, b) => a - b)).toEqual(Array.from({ length: 300 }, (_, index) => index + 1));
    await mesh.run(Promise.all(each((store) => store.update('list', async (old = []) => [...old, 0]))));
    expect(await mesh.run(mesh.node(0).store('n').get('list'))).toHaveLength(300);
  });

  test('refuse what they cannot do exactly, and change nothing', async () => {
    const mesh = await simulate({ nodes: 1, seed: 6, tuning });
    const store = mesh.node(0).store('n');
    await mesh.run(
      store.putMany([
        ['text', '5'],
        ['large', Number.MAX_SAFE_INTEGER],
      ]),
    );
    const codeOf = (work) =>
      mesh.run(
        work.then(
          () => 'done',
          (error) => error.code ?? error.message,
        ),
      );
    expect(await codeOf(store.increment('text'))).toBe('INVALID_ARGUMENT');
    expect(await codeOf(store.increment('large'))).toBe('TOO_LARGE');
    expect(await codeOf(store.increment('new', Number.NaN))).toBe('INVALID_ARGUMENT');
    expect(await codeOf(store.put('new', 1, { ttlMs: 0 }))).toBe('INVALID_ARGUMENT');
    expect(await codeOf(store.touch('text'))).toBe('INVALID_ARGUMENT');
    expect(await codeOf(store.update('text', () => undefined))).toBe('INVALID_ARGUMENT');
    expect(await codeOf(store.update('text', () => Promise.reject(new Error('mine'))))).toBe('mine');
    expect(await mesh.run(store.getMany(['text', 'large', 'new']))).toEqual(['5', Number.MAX_SAFE_INTEGER, undefined]);
    expect(await mesh.run(store.increment('half', -0.5))).toBe(-0.5);
    expect(await mesh.run(store.increment('half', 2))).toBe(1.5);
  });
});

test('a fence, once raised by any operation, refuses lower ones for good', async () => {
  const mesh = await simulate({ nodes: 3, seed: 7, tuning });
  const store = mesh.node(0).store('docs');
  const stale = { fence: 4 };
  expect(await mesh.run(store.getEntry('doc', { fence: 5 }))).toBeUndefined();
  await mesh.run(store.put('doc', 1, { fence: 5 }));
  await mesh.run(store.delete('doc'));
  for (const attempt of [
    () => store.put('doc', 0, stale),
    () => store.getEntry('doc', stale),
    () => store.delete('doc', stale),
    () => store.increment('doc', 1, stale),
    () => store.update('doc', () => 0, stale),
    () => store.touch('doc', { ...stale, ttlMs: 1 }),
  ]) {
    await expect(mesh.run(attempt)).rejects.toMatchObject({ code: 'CONFLICT' });
  }
  expect(await mesh.run(store.get('doc'))).toBeUndefined();
  await mesh.run(store.put('other', 1, stale));
});
