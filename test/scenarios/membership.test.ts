// Partitions, stalls, restarts and growth in the simulator. Every timing is the default.
import { expect, test } from 'vitest';
import { simulate } from '../../src/sim/mesh.ts';
import { steadyLoad } from '../faults/steady-load.ts';

const tuning = { initialShards: 32, shardsPerNode: 4 };
const nodesOf = (mesh) => Array.from({ length: mesh.size }, (_, index) => mesh.node(index));

async function settledMesh(nodes, seed = 1) {
  const mesh = await simulate({ nodes, seed, jitterMs: 1, tuning });
  await mesh.runFor({ seconds: 5 });
  return mesh;
}

/** A term rises with each change of leader, and an epoch with each change of members. */
const layoutOf = (mesh) =>
  nodesOf(mesh).map(({ shards }) =>
    [...shards.host.held].map(({ shard, raft, state }) => [shard, raft.term, state.epoch, !!raft.leadership]),
  );

async function untilSafeToStop(mesh, client) {
  for (let seconds = 0; seconds < 60; seconds += 0.25) {
    const { underReplicated, survivesCrash } = await mesh.run(client.status());
    if (survivesCrash && underReplicated === 0) return;
    await mesh.runFor(250);
  }
  expect.unreachable('The mesh did not regain its copies.');
}

test('a mesh that was split for ten minutes becomes one again, unaided', async () => {
  const mesh = await settledMesh(5);
  const rows = Array.from({ length: 100 }, (_, index) => [`key-${index}`, index]);
  await mesh.run(mesh.node(0).store('rows').putMany(rows));
  mesh.isolate(0, 1);
  await mesh.runFor({ minutes: 10 });
  expect(mesh.node(0).chord.neighbours().successors).toHaveLength(1);
  mesh.heal();
  await mesh.runFor({ seconds: 20 });
  for (const node of nodesOf(mesh)) {
    expect(node.chord.neighbours().successors).toHaveLength(4);
    expect(await mesh.run(node.status())).toMatchObject({ nodes: 5, unavailable: 0, underReplicated: 0 });
    expect(await mesh.run(node.store('rows').getMany(rows.map(([key]) => key)))).toEqual(
      rows.map(([, value]) => value),
    );
  }
});

test('a node that stalls for a second loses no leadership and no data', async () => {
  const mesh = await settledMesh(5);
  const before = layoutOf(mesh);
  const endLoad = steadyLoad(mesh, await mesh.client());
  for (let turn = 0; turn < 15; turn++) {
    mesh.pause(turn % 5);
    await mesh.runFor(1000);
    mesh.resume(turn % 5);
    await mesh.runFor(1000 + 37 * turn);
  }
  await endLoad();
  expect(layoutOf(mesh)).toEqual(before);
});

test.each([
  [3, 'kept', 'closed'],
  [3, 'replaced', 'closed'],
  [5, 'kept', 'killed'],
  [5, 'replaced', 'killed'],
])(
  'a rolling restart of %i nodes under load, with disks %s and processes %s, fails no operation',
  async (nodes, disks, processes) => {
    const mesh = await settledMesh(nodes);
    const client = await mesh.client();
    const endLoad = steadyLoad(mesh, client);
    for (let index = 0; index < nodes; index++) {
      if (processes === 'closed') await mesh.run(mesh.node(index).close());
      mesh.crash(index);
      await mesh.runFor(500);
      await mesh.restart(index, { wiped: disks === 'replaced' });
      await untilSafeToStop(mesh, client);
    }
    await endLoad();
  },
);

test.each(['either way', 'one way'])(
  'two nodes that cannot reach each other %s both keep working, and nothing flaps',
  async (ways) => {
    const mesh = await settledMesh(5);
    const [one, other] = [0, 1].map((index) => mesh.machine(index).host);
    mesh.world.block(one, other);
    if (ways === 'either way') mesh.world.block(other, one);
    const endLoad = steadyLoad(mesh, mesh.node(0), 100);
    const rows = Array.from({ length: 100 }, (_, index) => [`key-${index}`, index]);
    await mesh.run(mesh.node(1).store('rows').putMany(rows));
    await mesh.runFor({ seconds: 10 });
    const settled = layoutOf(mesh);
    let ringChanges = 0;
    for (const { chord } of nodesOf(mesh)) chord.onChange(() => ringChanges++);
    await mesh.runFor({ seconds: 90 });
    await mesh.run(mesh.node(1).store('rows').putMany(rows));
    await endLoad();
    expect(layoutOf(mesh)).toEqual(settled);
    expect(ringChanges).toBe(0);
    expect(await mesh.run(mesh.node(1).status())).toMatchObject({ nodes: 5, unavailable: 0, underReplicated: 0 });
  },
);

test('a mesh grows from 1 node to 20 and drains back under load, with even shares and no failed operation', async () => {
  const mesh = await simulate({ nodes: 1, seed: 1, jitterMs: 1 });
  const client = await mesh.client();
  const endLoad = steadyLoad(mesh, client);
  const expectEven = async (nodes, most) => {
    await mesh.runFor({ seconds: 10 });
    const { members } = await mesh.run(client.status());
    expect(members).toHaveLength(nodes);
    expect(Math.max(...members.map(({ keyShare }) => (keyShare * nodes) / 3))).toBeLessThanOrEqual(most);
    expect(Math.max(...members.map(({ ownerShare }) => ownerShare * nodes))).toBeLessThanOrEqual(most);
  };
  while (mesh.size < 20) {
    await mesh.add();
    await mesh.runFor(200);
    if (mesh.size === 5) await expectEven(5, 1.25);
  }
  await expectEven(20, 1.5);
  for (let index = 0; index < 19; index++) {
    await mesh.run(mesh.node(index).drain());
    await mesh.run(mesh.node(index).close());
    if (index === 14) await expectEven(5, 1.25);
  }
  await endLoad();
  expect(await mesh.run(client.status())).toMatchObject({ nodes: 1, unavailable: 0, underReplicated: 0 });
});
