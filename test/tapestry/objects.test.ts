import { expect, test } from 'vitest';
import { experiments } from '../../src/sim/experiments/registry.ts';
import { SimulatedTapestry } from '../../src/sim/experiments/tapestry/overlay.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { World } from '../../src/sim/world/world.ts';

const tuning = { initialShards: 8, shardsPerNode: 1 };
const peerOf = ({ id, address }) => ({ id, address });

test('a locate gives the nearest publisher, then the next, then nothing', async () => {
  const position = (host) => Number(host.split('.')[3]);
  const mesh = await simulate({ nodes: 5, seed: 1, tuning, latencyMs: (a, b) => Math.abs(position(a) - position(b)) });
  const client = await mesh.client();
  const locate = (from) => mesh.run(from.objects.locate('model'));
  expect(await locate(client)).toBeUndefined();
  for (const index of [0, 3]) await mesh.run(mesh.node(index).objects.publish('model'));
  await mesh.runFor(100);
  expect(await locate(mesh.node(1))).toEqual(peerOf(mesh.node(0)));
  expect(await locate(mesh.node(4))).toEqual(peerOf(mesh.node(3)));
  await mesh.run(mesh.node(3).objects.unpublish('model'));
  for (const from of [mesh.node(3), mesh.node(4), client]) expect(await locate(from)).toEqual(peerOf(mesh.node(0)));
  mesh.crash(0, { powerCut: true });
  expect(await locate(mesh.node(1))).toBeUndefined();
});

test('pointers last as long as their publisher, through restarts of the others on new addresses', async () => {
  const mesh = await simulate({ nodes: 4, seed: 2, tuning });
  const names = Array.from({ length: 40 }, (_, n) => `object-${n}`);
  await mesh.run(Promise.all(names.map((name) => mesh.node(0).objects.publish(name))));
  const expectAllFound = async (index) => {
    const found = await mesh.run(Promise.all(names.map((name) => mesh.node(index).objects.locate(name))));
    expect(found).toEqual(names.map(() => peerOf(mesh.node(0))));
  };
  for (const index of [1, 2, 3]) {
    await mesh.restart(index, { newAddress: index !== 2 });
    await expectAllFound(index);
  }
  await mesh.runFor({ minutes: 3 });
  await expectAllFound(1);
  await mesh.run(mesh.node(0).close());
  await mesh.runFor({ minutes: 3 });
  expect([1, 2, 3].map((index) => mesh.node(index).tapestry.pointers.size)).toEqual([0, 0, 0]);
});

test('H3: publishing and unpublishing for hours leaves nothing behind', async () => {
  const overlay = new SimulatedTapestry(new World({ seed: 3, jitterMs: 5 }));
  const { world } = overlay;
  await overlay.growTo(5);
  const sizes = [];
  let earlier = [];
  for (let minutes = 0; minutes < 120; minutes += 2) {
    const fresh = Array.from({ length: 100 }, () => ({ node: overlay.anyMember(), key: world.random.hex(32) }));
    for (const { node, key } of earlier) node.tapestry.publisher.set(key, false);
    // Half of the unpublishings are never heard of, and their pointers must fade by themselves.
    const told = earlier.slice(50).map(({ node, key }) => node.tapestry.spread(key));
    await world.run(Promise.all([...told, ...fresh.map(({ node, key }) => overlay.publish(node, key))]));
    earlier = fresh;
    await world.runFor(120_000);
    sizes.push(Math.max(...overlay.members.map(({ tapestry }) => tapestry.pointers.size)));
  }
  expect(Math.min(...sizes)).toBeGreaterThanOrEqual(100);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(150);
});

test('bad names are refused, and a client cannot publish', async () => {
  const mesh = await simulate({ nodes: 1, seed: 4, tuning });
  const client = await mesh.client();
  const invalid = { code: 'INVALID_ARGUMENT' };
  await expect(mesh.node(0).objects.publish('')).rejects.toMatchObject(invalid);
  await expect(client.objects.locate(7)).rejects.toMatchObject(invalid);
  await expect(client.objects.publish('model')).rejects.toMatchObject(invalid);
  await mesh.run(mesh.node(0).close());
  await expect(mesh.node(0).objects.publish('model')).rejects.toMatchObject({ code: 'CLOSED' });
});

test('the experiment finds one root, misses nothing, and beats the Chord successor', async () => {
  const rtt = Array.from({ length: 40 }, (_, a) => Array.from({ length: 40 }, (_, b) => 4 * Math.abs(a - b)));
  const { fields } = await experiments.tapestry.run({ seed: 1, rtt, nodes: 0, objects: 30, copies: 3 }, () => {});
  expect(fields).toMatchObject({ splitRoots: 0, missed: 0 });
  expect(fields.medianStretch).toBeGreaterThanOrEqual(1);
  expect(fields.p90Stretch).toBeLessThan(fields.baselineP90Stretch / 2);
});
