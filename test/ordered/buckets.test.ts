import { expect, test, vi } from 'vitest';
import { search } from '../../src/overlays/skip-graph/search.ts';
import { linkTo } from '../../src/shards/buckets/links.ts';
import { nextMove } from '../../src/shards/placement/plan.ts';
import { defaultTuning } from '../../src/shards/tuning.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { all, bucketsOf, filled, hammer, keysOf, numbered, rows, tiny } from './support.ts';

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
  const tuning = { initialShards: 4, shardsPerNode: 1, hotRequests: 500 };
  const { mesh, items } = await filled(6, 100, { nodes: 3, tuning });
  // A `get` this hot would be answered from the reader's own copy.
  await hammer(mesh, () => items.ceiling(numbered(50)));
  expect(bucketsOf(mesh, 'items')).toHaveLength(1);
  // Most of these ask for the newest record, and would only pass through a bucket beyond the last key.
  await hammer(mesh, (request) =>
    request % 5 < 2 ? items.ceiling(numbered(50)) : keysOf(items.scan({ reverse: true, limit: 1 })),
  );
  expect(bucketsOf(mesh, 'items')).toHaveLength(1);
  await hammer(mesh, (request) => items.ceiling(numbered((request * 37) % 101)));
  expect(new Set(bucketsOf(mesh, 'items').map(({ node }) => node.id)).size).toBeGreaterThan(1);
});

test('buckets spread their copies over zones, however many each node holds', () => {
  const seat = (id, zone, held) => ({
    peer: { id },
    load: { state: 'active', zone, held, led: 9 },
    awayMs: 0,
    isCaughtUp: true,
  });
  const voters = [seat('a1', 'a', 30), seat('a2', 'a', 29), seat('b', 'b', 60)];
  const situation = { leader: voters[0], voters, learners: [], outgoing: '', share: 1 };
  expect(nextMove(situation, [seat('c', 'c', 60)], defaultTuning)).toMatchObject({
    peer: { id: 'c' },
    replaces: { id: 'a1' },
  });
});

test('a warm operation is one request, and so is finding the head of a queue behind fresh deletions', async () => {
  const { mesh, items } = await filled(7, 1000, { tuning: { initialShards: 4, shardsPerNode: 1, bucketBytes: 8000 } });
  await mesh.runFor({ seconds: 12 });
  expect(bucketsOf(mesh, 'items').length).toBeGreaterThan(3);
  await mesh.run(all(items.scan()));
  const { rpc } = items.table.access.router.context;
  const sent = [vi.spyOn(rpc, 'request'), vi.spyOn(rpc, 'notify')];
  const messagesOf = async (operation) => {
    for (const spy of sent) spy.mockClear();
    await mesh.run(operation);
    return sent.flatMap((spy) => spy.mock.calls).length;
  };
  for (const key of [5, 400, 999].map(numbered)) {
    for (const operation of [
      () => items.get(key),
      () => items.put(key, 0),
      () => items.floor(key),
      () => items.ceiling(key),
    ])
      expect(await messagesOf(operation)).toBe(1);
  }
  await mesh.run(items.clear({ lt: numbered(40) }));
  expect(await messagesOf(async () => expect((await items.ceiling('')).key).toBe(numbered(40)))).toBe(1);
});

test('keys that begin in many ways do not fill a bucket with sessions', async () => {
  const { mesh, items } = await filled(8, 0, { nodes: 1, tuning: { initialShards: 4, shardsPerNode: 1 } });
  await mesh.run(items.putMany(Array.from({ length: 1296 }, (_, index) => [index.toString(36), 0])));
  expect(bucketsOf(mesh, 'items')[0].replica.state.sessions.stored.sessions.length).toBeLessThanOrEqual(16);
});
