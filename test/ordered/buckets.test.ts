import { expect, test } from 'vitest';
import { search } from '../../src/overlays/skip-graph/search.ts';
import { linkTo } from '../../src/shards/buckets/links.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { all, bucketsOf, keysOf, numbered, rows, tiny } from './support.ts';

async function filled(seed, count, { nodes = 5, tuning = tiny } = {}) {
  const mesh = await simulate({ nodes, seed, tuning });
  const items = (await mesh.client()).ordered('items');
  for (let from = 0; from < count; from += 50) {
    await mesh.run(items.putMany(rows(from, from + 50)));
    await mesh.runFor(200);
  }
  await mesh.runFor({ seconds: 3 });
  return { mesh, items };
}

test('ascending keys spread over the nodes, and deleting them leaves one bucket', async () => {
  const { mesh, items } = await filled(1, 1500);
  const held = [0, 1, 2, 3, 4].map(
    (index) => [...mesh.node(index).shards.host.held].filter(({ state }) => state.space).length,
  );
  const buckets = bucketsOf(mesh, 'items').length;
  expect(buckets).toBeGreaterThan(40);
  expect(Math.max(...held)).toBeLessThan((1.25 * 3 * buckets) / 5);

  const { version } = await mesh.run(items.getEntry(numbered(1499), { fence: 9 }));
  await mesh.run(items.clear());
  await mesh.runFor({ seconds: 8 });
  expect(bucketsOf(mesh, 'items')).toHaveLength(1);
  expect(await mesh.run(mesh.node(0).status())).toMatchObject({ unavailable: 0, underReplicated: 0 });
  expect(await mesh.run(keysOf(items.scan()))).toEqual([]);
  await expect(mesh.run(items.put(numbered(1499), 0, { fence: 8 }))).rejects.toMatchObject({ code: 'CONFLICT' });
  expect((await mesh.run(items.put(numbered(1499), 0))).version).toBeGreaterThan(version);
});

test('a cold search takes at most log₂n + 2 steps on average, also after every leader has changed', async () => {
  const { mesh } = await filled(2, 2000);
  const meanSteps = async () => {
    const buckets = bucketsOf(mesh, 'items');
    const { ask } = (await mesh.client()).finder;
    let steps = 0;
    for (let trial = 0; trial < 100; trial++) {
      const from = linkTo(buckets[(trial * 37) % buckets.length].replica.descriptor);
      const key = numbered((trial * 773) % 2000);
      const found = await mesh.run(search(ask, [from], async () => undefined, key));
      expect(found.bucket.seen.start <= key && key < found.bucket.seen.end).toBe(true);
      steps += found.steps;
    }
    return steps / 100 - Math.log2(buckets.length);
  };
  await mesh.runFor({ seconds: 10 });
  expect(await meanSteps()).toBeLessThan(2);
  await mesh.run(Promise.all([0, 1, 2, 3, 4].map((index) => mesh.reboot(index))));
  await mesh.runFor({ seconds: 25 });
  expect(await meanSteps()).toBeLessThan(2);
});

test.each([false, true])(
  'D4: a scan (reverse: %s) gives each key once and in order through splits, moves and a failover',
  async (reverse) => {
    const { mesh, items } = await filled(3, 400, { nodes: 4 });
    const writer = (await mesh.client()).ordered('items');
    const scan = items.scan({ reverse });
    const seen = [];
    const upheavals = [
      () => mesh.run(writer.putMany(rows(0, 400).map(([key]) => [`${key}/more`, 0]))),
      () => mesh.crash(0),
      () => mesh.restart(0),
      () => mesh.add(),
      () => mesh.run(mesh.node(1).drain()),
      () => mesh.run(writer.deleteMany(rows(0, 400).map(([key]) => `${key}/more`))),
    ];
    for (let next = await mesh.run(scan.next()); !next.done; next = await mesh.run(scan.next())) {
      if (seen.push(next.value.key) % 60 !== 0) continue;
      await upheavals.shift()?.();
      await mesh.runFor(400);
    }
    expect(upheavals).toEqual([]);
    if (reverse) seen.reverse();
    expect(seen).toEqual([...new Set(seen)].sort());
    expect(seen.filter((key) => !key.endsWith('/more'))).toEqual(rows(0, 400).map(([key]) => key));
  },
);

test('a replica that slept through deletions and a retirement brings no record back', async () => {
  const { mesh, items } = await filled(4, 300, { nodes: 3 });
  await mesh.run(mesh.node(0).close());
  await mesh.run(items.clear({ gte: numbered(5) }));
  await mesh.runFor({ seconds: 5 });
  await mesh.restart(0);
  await mesh.runFor({ seconds: 5 });
  for (const index of [1, 2]) await mesh.run(mesh.node(index).drain());
  expect(bucketsOf(mesh, 'items', [0])).toHaveLength(1);
  expect(await mesh.run(keysOf(items.scan()))).toEqual(rows(0, 5).map(([key]) => key));
});

test('a watched queue leaves no trail, and its watcher misses nothing', async () => {
  const mesh = await simulate({ nodes: 3, seed: 5, tuning: tiny });
  const client = await mesh.client();
  const queue = client.ordered('items');
  const stream = await mesh.run(queue.watch());
  const changes = all(stream);
  let mostBuckets = 0;
  for (let from = 0; from < 1500; from += 50) {
    await mesh.run(queue.putMany(rows(from, from + 50)));
    await mesh.runFor(400);
    await mesh.run(queue.clear({ lt: numbered(from) }));
    mostBuckets = Math.max(mostBuckets, bucketsOf(mesh, 'items').length);
  }
  await mesh.run(queue.clear());
  await mesh.runFor({ minutes: 3 });
  await mesh.run(queue.put(numbered(7), 7));
  await mesh.runFor(100);
  expect(mostBuckets).toBeLessThan(15);
  expect(queue.table.access.cursors).toBe(1);
  await stream.close();
  const stories = new Map();
  for (const change of await changes) stories.set(change.key, [...(stories.get(change.key) ?? []), change]);
  for (const [key] of rows(0, 1500)) {
    expect(
      stories
        .get(key)
        .map(({ type }) => type)
        .join(),
    ).toBe(key === numbered(7) ? 'put,delete,put' : 'put,delete');
  }
});

test('a bucket splits under load that a split would divide, and not for one hot key', async () => {
  const tuning = { initialShards: 4, hotRequests: 500 };
  const { mesh, items } = await filled(6, 100, { nodes: 3, tuning });
  const hammer = (keyFor) =>
    mesh.run(async () => {
      for (let turn = 0, until = mesh.world.now + 5000; mesh.world.now < until; turn++) {
        await items.getMany(Array.from({ length: 20 }, (_, index) => keyFor(turn * 20 + index)));
        await new Promise((resolve) => mesh.world.clock.after(20, resolve));
      }
    });
  await hammer(() => numbered(50));
  expect(bucketsOf(mesh, 'items')).toHaveLength(1);
  await hammer((request) => numbered((request * 37) % 101));
  expect(new Set(bucketsOf(mesh, 'items').map(({ node }) => node.id)).size).toBeGreaterThan(1);
});
