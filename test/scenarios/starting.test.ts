// How nodes find or found their mesh, in the simulator.
import { describe, expect, test } from 'vitest';
import { SimulatedMesh, simulate } from '../../src/sim/mesh.ts';

const tuning = { initialShards: 8, shardsPerNode: 2 };
const host = (index) => `10.0.0.${index + 1}`;
const hosts = (count) => Array.from({ length: count }, (_, index) => host(index));
const addresses = (count) => hosts(count).map((name) => `${name}:7946`);
const emptyWorld = (options = {}) => new SimulatedMesh({ nodes: 0, seed: 1, tuning, ...options });

async function expectOneMesh(mesh, nodes) {
  await mesh.run(nodes[0].store('notes').put('key', 'shared'));
  for (const node of nodes) {
    expect(await mesh.run(node.store('notes').get('key'))).toBe('shared');
    const alive = (await mesh.run(node.members())).filter(({ state }) => state === 'alive');
    expect(alive.map(({ id }) => id)).toEqual(nodes.map(({ id }) => id).sort());
  }
}

/** Starts a node and lets a minute pass, in which it must not come to serve. */
async function startWaiting(mesh, settings) {
  const reasons = [];
  let hasStarted = false;
  const starting = mesh.launch({ ...settings, onWaiting: (reason) => reasons.push(reason) });
  starting.then(() => (hasStarted = true));
  await mesh.runFor({ minutes: 1 });
  expect(hasStarted).toBe(false);
  return { starting, reasons };
}

test('ten nodes that start at once with one seed list form one mesh within ten seconds', async () => {
  const mesh = emptyWorld({ tuning: {}, jitterMs: 5 });
  const starts = hosts(10).map(() => mesh.launch({ seeds: () => addresses(3), expect: 10 }));
  await expectOneMesh(mesh, await mesh.run(Promise.all(starts), 10_000));
});

test('a mesh of one serves, and a second node shares its data', async () => {
  const mesh = await simulate({ nodes: 1, seed: 1, tuning });
  await mesh.run(mesh.node(0).store('notes').put('early', 1));
  const second = await mesh.add();
  expect(await mesh.run(second.store('notes').get('early'))).toBe(1);
  await expectOneMesh(mesh, [mesh.node(0), second]);
  await mesh.runFor({ seconds: 5 });
  expect(await mesh.run(second.status())).toMatchObject({ nodes: 2, underReplicated: 0, survivesCrash: false });
});

test('a node waits for a seed that starts late, and names it', async () => {
  const mesh = emptyWorld();
  const { starting, reasons } = await startWaiting(mesh, { seeds: () => [`${host(1)}:7946`] });
  expect(reasons.at(-1)).toContain(host(1));
  const seed = await mesh.add({ seeds: () => [] });
  await expectOneMesh(mesh, [seed, await mesh.run(starting)]);
});

test.each([1, 3])('%i nodes whose seed list names them all found a mesh without expect', async (count) => {
  const mesh = emptyWorld();
  const starts = hosts(count).map(() => mesh.launch({ seeds: () => addresses(count) }));
  await expectOneMesh(mesh, await mesh.run(Promise.all(starts)));
});

test('a node keeps trying a name that does not resolve, and then leads to old addresses', async () => {
  const mesh = await simulate({ nodes: 3, seed: 1, tuning });
  const { names } = mesh.world.network;
  const { starting, reasons } = await startWaiting(mesh, { seeds: () => ['app:7946'] });
  expect(reasons.at(-1)).toContain('app:7946 does not resolve');
  names.set('app', ['10.9.9.9']);
  await mesh.runFor({ seconds: 10 });
  expect(reasons.at(-1)).toContain('10.9.9.9');
  names.set('app', ['10.9.9.9', host(2)]);
  await expectOneMesh(mesh, [mesh.node(0), mesh.node(1), mesh.node(2), await mesh.run(starting)]);
});

test('a name that leads to this node alone founds nothing without expect', async () => {
  const mesh = emptyWorld();
  mesh.world.network.names.set('app', [host(0)]);
  const { reasons } = await startWaiting(mesh, { seeds: () => ['app:7946'] });
  expect(reasons.at(-1)).toContain('set expect');
});

test('start-up ends at its time limit, and says what it was waiting for', async () => {
  await expect(emptyWorld().add({ expect: 3, timeoutMs: 5000 })).rejects.toMatchObject({
    code: 'UNAVAILABLE',
    message: expect.stringContaining('Waiting for 3 nodes'),
  });
});

test.each([
  ['a list of seeds', { seeds: () => addresses(3) }],
  ['a name and expect', { seeds: () => ['app:7946'], expect: 3 }],
])('a founder that loses its disk waits for the living mesh and joins it, with %s', async (_, settings) => {
  const mesh = emptyWorld();
  mesh.world.network.names.set('app', hosts(3));
  const [lost, ...others] = await mesh.run(Promise.all(hosts(3).map(() => mesh.launch(settings))));
  await mesh.run(lost.store('notes').put('early', 1));
  mesh.isolate(0);
  const starting = mesh.reboot(0, { wiped: true });
  await mesh.runFor({ minutes: 1 });
  mesh.heal();
  const reborn = await mesh.run(starting);
  expect(reborn.id).not.toBe(lost.id);
  expect(await mesh.run(reborn.store('notes').get('early'))).toBe(1);
  await expectOneMesh(mesh, [reborn, ...others]);
});

describe('a race to found', () => {
  /** Each fault strikes at some moment of a founding, which takes tens of milliseconds once all are there. */
  const faults = {
    async 'partitions make proposers compete'({ mesh, random, anyNode }) {
      for (let turn = 0; turn < 4; turn++) {
        mesh.isolate(anyNode(), anyNode());
        await mesh.runFor(random.below(4000));
        mesh.heal();
        await mesh.runFor(random.below(30));
      }
    },
    async 'nodes crash at any step'({ mesh, random, anyNode, reboot }) {
      for (let turn = 0; turn < 4; turn++) {
        const index = anyNode();
        mesh.crash(index, { powerCut: random.chance(0.5) });
        await mesh.runFor(random.below(random.chance(0.3) ? 4000 : 30));
        reboot(index);
        await mesh.runFor(random.below(30));
      }
    },
    async 'a founder is wiped half way'({ anyNode, reboot }) {
      reboot(anyNode(), { wiped: true });
    },
    async 'the name leads to a stale and growing set'({ mesh, random, count }) {
      for (let known = 0; known <= count; known++) {
        mesh.world.network.names.set('app', [...(random.chance(0.5) ? ['10.9.9.9'] : []), ...hosts(known)]);
        await mesh.runFor(random.below(random.chance(0.5) ? 3000 : 30));
      }
    },
  };
  /** A wiped node counts twice among those that start empty, and `expect` is above half of them all. */
  const sizes = [
    [3, 3],
    [4, 3],
    [5, 4],
    [6, 4],
  ];
  const seeds = Number(process.env.FOUNDING_SEEDS ?? 24);

  async function race(seed, fault) {
    const [count, expected] = sizes[seed % sizes.length];
    const mesh = emptyWorld({ seed, jitterMs: 4 });
    const { random, network } = mesh.world;
    network.names.set('app', hosts(count));
    const starts = hosts(count).map(() => mesh.launch({ seeds: () => ['app:7946'], expect: expected }));
    const reboot = (index, options) => (starts[index] = mesh.reboot(index, options));
    if (random.chance(0.8)) await mesh.runFor(random.below(100));
    await fault({ mesh, random, count, reboot, anyNode: () => random.below(count) });

    // A node of a second mesh would be refused by the others, or miss them among its members.
    const nodes = await mesh.run(Promise.all(starts), 60_000);
    // Long enough for a founder that is gone to be replaced.
    await mesh.runFor({ seconds: 20 });
    await expectOneMesh(mesh, nodes);
    expect(await mesh.run(nodes[0].status())).toMatchObject({ nodes: count, unavailable: 0, underReplicated: 0 });
  }

  test.each(Object.keys(faults))('ends in exactly one mesh when %s', async (name) => {
    for (let seed = 1; seed <= seeds; seed++) {
      await race(seed, faults[name]).catch((cause) => {
        throw new Error(`Seed ${seed} fails: ${cause.message}`, { cause });
      });
    }
  });
});
