// Nodes that stop, move, are copied or lose their disks, in the simulator.
import { expect, test } from 'vitest';
import { simulate } from '../../src/sim/mesh.ts';

const tuning = { initialShards: 16, shardsPerNode: 2 };
const rows = Array.from({ length: 100 }, (_, index) => [`key-${index}`, index]);
const all = (mesh) => Array.from({ length: mesh.size }, (_, index) => index);

async function filledMesh(options) {
  const mesh = await simulate({ seed: 1, jitterMs: 2, tuning, ...options });
  await mesh.run(mesh.node(0).store('rows').putMany(rows));
  return mesh;
}

async function expectRows(mesh, reader, expected = rows) {
  const values = await mesh.run(reader.store('rows').getMany(expected.map(([key]) => key)));
  expect(values).toEqual(expected.map(([, value]) => value));
}

const membersOf = (mesh) =>
  all(mesh)
    .map((index) => ({ id: mesh.node(index).id, address: mesh.node(index).address, state: 'alive' }))
    .sort((a, b) => (a.id < b.id ? -1 : 1));

test.each([
  ['one node restarts', [2]],
  ['every node restarts', [0, 1, 2, 3, 4]],
])('the members and the data stay the same when %s on a new address', async (_, moved) => {
  const mesh = await filledMesh({ nodes: 5 });
  const before = membersOf(mesh);
  const client = await mesh.client();
  await expectRows(mesh, client);
  await mesh.run(Promise.all(moved.map((index) => mesh.reboot(index, { newAddress: true }))));
  await expectRows(mesh, mesh.node(2));
  await expectRows(mesh, client);
  const after = membersOf(mesh);
  expect(after.map(({ id }) => id)).toEqual(before.map(({ id }) => id));
  expect(after.filter(({ address }, at) => address !== before[at].address)).toHaveLength(moved.length);
  expect(await mesh.run(client.members())).toMatchObject(after);
});

test('a node with no seeds finds its old neighbours again, on a new address too', async () => {
  const mesh = await filledMesh({ nodes: 1 });
  const first = await mesh.add({ seeds: () => [mesh.node(0).address] });
  await mesh.add({ seeds: () => [first.address] });
  await mesh.runFor({ seconds: 5 });
  await expectRows(mesh, await mesh.restart(1, { newAddress: true }));
});

test.each([
  ['the seeds', {}],
  ['no seeds', { seeds: () => [] }],
])('a copy of a running node’s folder is refused, with %s', async (_, settings) => {
  const mesh = await filledMesh({ nodes: 3 });
  const copy = mesh.launch(settings);
  copy.catch(() => {});
  mesh.machine(1).copyDiskTo(mesh.machine(3));
  await expect(mesh.restart(3)).rejects.toMatchObject({
    code: 'UNAUTHORIZED',
    message: expect.stringContaining('copied'),
  });
  await expectRows(mesh, mesh.node(1));
  expect(await mesh.run(mesh.node(0).status())).toMatchObject({ nodes: 3, underReplicated: 0 });
});

test.each([1, 2, 3, 4, 5, 6])(
  'a power cut in the middle of writes loses none that was acknowledged (%i)',
  async (seed) => {
    const mesh = await simulate({ nodes: 5, seed, jitterMs: 2, tuning: { ...tuning, checkpointBytes: 4096 } });
    const acknowledged = [];
    for (let cut = 0; cut < 3; cut++) {
      for (const index of all(mesh)) {
        const write = async (count) => {
          const key = `${cut}/${index}/${count}`;
          await mesh.node(index).store('rows').put(key, count);
          acknowledged.push([key, count]);
          return write(count + 1);
        };
        write(0);
      }
      const before = acknowledged.length;
      while (acknowledged.length < before + 100) await mesh.runFor(mesh.world.random.below(100));
      for (const index of all(mesh)) mesh.crash(index, { powerCut: true });
      await mesh.run(Promise.all(all(mesh).map((index) => mesh.reboot(index))));
      await expectRows(mesh, mesh.node(cut), acknowledged);
    }
  },
);

test('a node that a file watcher kills again and again, at any point of its start, loses nothing', async () => {
  const mesh = await filledMesh({ nodes: 1 });
  const { id } = mesh.node(0);
  for (let kill = 0; kill < 60; kill++) {
    mesh.reboot(0);
    await mesh.runFor(kill / 4);
  }
  expect((await mesh.restart(0)).id).toBe(id);
  await expectRows(mesh, mesh.node(0));
});

test('a node whose disk fails stops and says why, the others carry on, and it returns once there is room', async () => {
  const mesh = await filledMesh({ nodes: 3 });
  const failing = mesh.node(1);
  const changed = rows.map(([key, value]) => [key, value + 1]);
  mesh.machine(1).disk.failing = true;
  await mesh.run(mesh.node(0).store('rows').putMany(changed));
  const cause = { code: 'STORAGE', message: expect.stringContaining('disk is full') };
  expect(await mesh.run(failing.closed)).toMatchObject(cause);
  await expect(failing.store('rows').get('key-1')).rejects.toMatchObject(cause);
  await expect(mesh.restart(1)).rejects.toMatchObject(cause);

  mesh.machine(1).disk.failing = false;
  await mesh.restart(1);
  await mesh.runFor({ seconds: 5 });
  mesh.crash(0);
  await expectRows(mesh, mesh.node(1), changed);
});

test('a node that drains as soon as it has joined leaves no vote behind', async () => {
  for (let seed = 1; seed <= 30; seed++) {
    const mesh = await filledMesh({ nodes: 1, seed });
    mesh.machine(0).disk.writeLatencyMs = seed;
    const visitor = await mesh.add();
    await mesh.runFor(seed % 5);
    await mesh.run(visitor.drain());
    await mesh.runFor(100);
    mesh.crash(visitor);
    await mesh.runFor({ seconds: 5 });
    await expectRows(mesh, mesh.node(0));
  }
});

test.each([3, 5])('a memory-only node of %i that closes just after another has died loses nothing', async (nodes) => {
  const mesh = await simulate({ seed: 1, nodes: 0, jitterMs: 2 });
  await Promise.all(Array.from({ length: nodes }, () => mesh.add({ expect: nodes, memoryOnly: true })));
  await mesh.run(mesh.node(0).store('rows').putMany(rows));
  await mesh.runFor({ seconds: 5 });
  mesh.crash(1);
  await mesh.run(mesh.node(2).close());
  await mesh.runFor({ seconds: 5 });
  await expectRows(mesh, mesh.node(0));
});
