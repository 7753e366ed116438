import { expect, test } from 'vitest';
import { Sessions } from '../../src/shards/sessions.ts';
import { all, bucketsOf, filled, hammer, keysOf, numbered, rows, tiny } from './support.ts';

const idsOf = (mesh) => bucketsOf(mesh, 'items').map(({ replica }) => replica.shard);

test('loads outlast a split and a retirement, and store nothing for a key that was deleted in between', async () => {
  const { mesh, items } = await filled(1, 0, { nodes: 3 });
  const other = (await mesh.client()).ordered('items');
  const finishers = [];
  const load = () => new Promise((resolve) => finishers.push(resolve));
  const loaded = Promise.all(['y', 'z'].map((key) => items.getOrLoad(key, load, { timeoutMs: 60_000 })));
  await mesh.runFor(100);
  await mesh.run(other.putMany(rows(0, 60)));
  await mesh.runFor(1000);
  expect(idsOf(mesh).length).toBeGreaterThan(1);
  await mesh.run(other.delete('z'));
  await mesh.run(other.deleteMany(rows(0, 60).map(([key]) => key)));
  // A renewal that is refused leaves the loader running.
  await mesh.runFor({ seconds: 5 });
  expect(idsOf(mesh)).toHaveLength(1);
  for (const finish of finishers) finish('loaded');
  await mesh.run(loaded);
  expect(await mesh.run(other.getMany(['y', 'z']))).toEqual(['loaded', undefined]);
});

test('a bucket waits for a slow watcher before it retires', async () => {
  const { mesh, items } = await filled(2, 0, { nodes: 3 });
  const stream = await mesh.run(items.watch());
  await mesh.run(items.putMany(rows(0, 100)));
  await mesh.runFor(2000);
  await mesh.run(items.clear());
  await mesh.runFor({ seconds: 20 });
  const changes = all(stream);
  await mesh.runFor({ seconds: 5 });
  await stream.close();
  expect(await changes).toHaveLength(200);
  await mesh.runFor({ minutes: 3 });
  expect(idsOf(mesh)).toHaveLength(1);
});

test('fences that outlive their records are not split off and absorbed over and over', async () => {
  const { mesh, items } = await filled(3, 0, { nodes: 3 });
  await mesh.run(Promise.all(rows(0, 80).map(([key]) => items.delete(key, { fence: 5 }))));
  await mesh.runFor({ seconds: 5 });
  const epochs = () => bucketsOf(mesh, 'items').map(({ replica }) => replica.state.epoch);
  const before = epochs();
  await mesh.runFor({ seconds: 5 });
  expect(before.length).toBeGreaterThan(1);
  expect(epochs()).toEqual(before);
});

test('an empty bucket keeps serving while the one that would absorb it is down', async () => {
  const { mesh, items } = await filled(4, 400, { nodes: 6 });
  const buckets = bucketsOf(mesh, 'items').map(({ replica }) => replica.descriptor);
  const onlyLeft = (at) => buckets[at - 1].voters.filter(({ id }) => buckets[at].voters.every((one) => one.id !== id));
  const at = buckets.findIndex((_, index) => index > 0 && onlyLeft(index).length >= 2);
  const { start, end } = buckets[at];
  await mesh.run(all(items.scan()));
  for (const voter of onlyLeft(at)) mesh.crash(voter);
  await mesh.runFor({ seconds: 3 });
  await mesh.run(items.deleteMany(rows(0, 400).flatMap(([key]) => (key >= start && key < end ? key : []))));
  await mesh.runFor({ seconds: 5 });
  await mesh.run(items.put(start, 'back'));
  expect(await mesh.run(items.get(start))).toBe('back');
});

test('a bucket that a split has emptied retires, but only once it is no longer busy', async () => {
  const tuning = { initialShards: 4, shardsPerNode: 1, bucketBytes: 600, hotRequests: 500, retireAfterMs: 2000 };
  const { mesh, items } = await filled(5, 50, { nodes: 3, tuning });
  await mesh.run(items.put('z', 0));
  await mesh.runFor({ seconds: 3 });
  await mesh.run(items.clear({ gte: bucketsOf(mesh, 'items').at(-1).replica.state.start, lt: 'z' }));
  await mesh.runFor({ seconds: 3 });
  const before = idsOf(mesh).length;
  await hammer(mesh, (request) => items.ceiling(`missing/${(request * 37) % 101}`, { prefix: 'missing/' }));
  expect(idsOf(mesh).length).toBeGreaterThan(before);
  await mesh.runFor({ seconds: 15 });
  expect(idsOf(mesh)).toHaveLength(before);
});

test('records expire from buckets that then retire, and the nodes forget those buckets', async () => {
  const { mesh, items } = await filled(6, 0, { nodes: 3, tuning: { ...tiny, bucketBytes: 60_000 } });
  // More than a bucket lists at once, in another order than that of the keys.
  await mesh.run(items.putMany(rows(1500, 5000), { ttlMs: 3000 }));
  await mesh.run(items.putMany(rows(0, 1500), { ttlMs: 2000 }));
  await mesh.runFor(1000);
  const ids = idsOf(mesh);
  expect(ids.length).toBeGreaterThan(1);
  // An index on disk would be shared with every other bucket in the volume, and be read by each.
  const { state } = bucketsOf(mesh, 'items')[0].replica;
  expect((await mesh.run(state.read({ gte: '', lt: 'items' }))).entries).toEqual([]);
  await mesh.runFor(1500);
  await mesh.run(items.put(numbered(2), 'short', { ttlMs: 100 }));
  await mesh.run(items.touch(numbered(1500), { ttlMs: 5000 }));
  await mesh.runFor({ seconds: 2 });
  expect(await mesh.run(keysOf(items.scan()))).toEqual([numbered(1500)]);
  await mesh.runFor({ seconds: 80 });
  expect(idsOf(mesh)).toEqual(ids.slice(0, 1));
  const remembered = [0, 1, 2].flatMap((index) => ids.slice(1).filter((id) => mesh.node(index).shards.host.find(id)));
  expect(remembered).toEqual([]);
});

test('results that no client can ask for again do not pile up along a chain of retirements', () => {
  const heir = new Sessions({ horizon: 0, sessions: [] });
  for (let sequence = 0; sequence < 100; sequence++) {
    const retired = new Sessions({ horizon: 0, sessions: [] });
    retired.once({ session: 1, sequence, floor: Math.max(0, sequence - 1), stamp: 1 }, 0, () => ({
      code: 1,
      value: 0,
    }));
    heir.merge(retired.stored);
  }
  expect(heir.stored.sessions[0].results.map(({ sequence }) => sequence)).toEqual([98, 99]);
});
