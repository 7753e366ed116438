import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SimulatedTapestry } from '../../src/sim/experiments/tapestry/overlay.ts';
import { World } from '../../src/sim/world/world.ts';

/** The root by the rule itself, from the list of all nodes that no node has. */
function modelRoot(ids, key) {
  let left = ids;
  for (let at = key.length - 1; left.length > 1; at--) {
    const gap = (id) => (Number.parseInt(id[at], 16) - Number.parseInt(key[at], 16) + 16) % 16;
    const least = Math.min(...left.map(gap));
    left = left.filter((id) => gap(id) === least);
  }
  return left[0];
}

function overlayOf(seed) {
  const latencyMs = (from, to) => 1 + (((Number(from.slice(1)) + 1) * (Number(to.slice(1)) + 1) * 7919) % 40);
  const overlay = new SimulatedTapestry(new World({ seed, latencyMs, jitterMs: 5 }));
  const { world } = overlay;
  // Few last digits make a small mesh as deep as a large one.
  const crowded = () => world.random.hex(28) + Array.from({ length: 4 }, () => '05a'[world.random.below(3)]).join('');
  return {
    overlay,
    world,
    crowded,
    joinAtOnce: (length) => world.run(Promise.all(Array.from({ length }, () => overlay.join(crowded())))),
    async expectOneRoot() {
      const ids = overlay.members.map(({ id }) => id);
      const keys = [...ids.map((id) => world.random.hex(27) + id.slice(27)), world.random.hex(32), crowded()];
      const roots = await world.run(Promise.all(keys.map((key) => overlay.rootsOf(key))));
      expect(roots.map((found) => [...found])).toEqual(keys.map((key) => [modelRoot(ids, key)]));
    },
    async publish(length) {
      const objects = Array.from({ length }, () => ({ key: crowded(), holder: overlay.anyMember() }));
      await world.run(Promise.all(objects.map(({ key, holder }) => overlay.publish(holder, key))));
      return objects;
    },
    async expectFound(objects) {
      const asked = objects.flatMap((object) => overlay.members.map((origin) => ({ origin, ...object })));
      const found = await world.run(Promise.all(asked.map(({ origin, key }) => overlay.locate(origin, key))));
      expect(found.map(({ location }) => location.holder?.id)).toEqual(
        asked.map(({ holder }) => (overlay.members.includes(holder) ? holder.id : undefined)),
      );
    },
  };
}

const forSeeds = (numRuns, arbitrary, story) =>
  fc.assert(fc.asyncProperty(fc.nat(), arbitrary, story), { seed: 6, numRuns, endOnFailure: true });

test('the moment that concurrent joins end, every node routes every key to one root and finds every object', () =>
  forSeeds(8, fc.array(fc.integer({ min: 1, max: 14 }), { minLength: 1, maxLength: 3 }), async (seed, waves) => {
    const mesh = overlayOf(seed);
    await mesh.joinAtOnce(1);
    const objects = [];
    for (const size of waves) {
      objects.push(...(await mesh.publish(4)));
      await mesh.joinAtOnce(size);
      await mesh.expectOneRoot();
      await mesh.expectFound(objects);
    }
  }));

test('after joins, crashes and restarts all at once, there is one root again and pointers have followed it', () =>
  forSeeds(5, fc.integer({ min: 1, max: 9 }), async (seed, failures) => {
    const mesh = overlayOf(seed);
    const { overlay, world } = mesh;
    overlay.contacts = () => overlay.members.slice(0, 1);
    for (const size of [1, 5, 14]) await mesh.joinAtOnce(size);
    const objects = await mesh.publish(10);
    const joining = mesh.joinAtOnce(5);
    for (let failed = 0; failed < failures; failed++) {
      await world.runFor(world.random.below(100));
      const victim = overlay.anyMember();
      overlay.fail(victim);
      if (failed % 3 === 0) await world.run(overlay.join(victim.id));
    }
    await joining;
    await world.runFor(25_000);
    await mesh.expectOneRoot();
    await mesh.expectFound(objects);
  }));

test('the two sides of a long partition merge, with what each published meanwhile', async () => {
  const mesh = overlayOf(1);
  const { overlay, world } = mesh;
  for (const size of [1, 5, 10]) await mesh.joinAtOnce(size);
  const hosts = overlay.members.map(({ machine }) => machine.host);
  world.partition(hosts.slice(0, 6), hosts.slice(6));
  await world.runFor(90_000);
  const objects = await mesh.publish(10);
  world.heal();
  overlay.contacts = () => overlay.members.slice(0, 1);
  await world.runFor(25_000);
  await mesh.expectOneRoot();
  await mesh.expectFound(objects);
});

test('an object is found at once when its root fails, without pointers beside the way', async () => {
  const overlay = new SimulatedTapestry(new World({ seed: 2 }), { asideHops: 0 });
  const { world } = overlay;
  await overlay.growTo(24);
  for (let round = 0; round < 4; round++) {
    const key = world.random.hex(32);
    const root = modelRoot(
      overlay.members.map(({ id }) => id),
      key,
    );
    const holder = overlay.members.find(({ id }) => id !== root);
    await world.run(overlay.publish(holder, key));
    await world.runFor(100);
    overlay.fail(overlay.members.find(({ id }) => id === root));
    const { location } = await world.run(overlay.locate(overlay.members.at(-1), key));
    expect(location.holder?.id).toBe(holder.id);
    await world.runFor(15_000);
  }
});

test('an entry follows the round trips as they change', async () => {
  let slow = '';
  const overlay = new SimulatedTapestry(
    new World({ seed: 3, latencyMs: (a, b) => (a === slow || b === slow ? 50 : 1) }),
  );
  const { world } = overlay;
  const node = await world.run(overlay.join(`${world.random.hex(31)}0`));
  for (let i = 0; i < 5; i++) await world.run(overlay.join(`${world.random.hex(31)}1`));
  const entry = () => node.tapestry.map.entry(0, 1).map(({ peer }) => peer.id);
  const [nearest] = entry();
  slow = overlay.members.find(({ id }) => id === nearest).machine.host;
  await world.runFor(30_000);
  expect(entry()).toHaveLength(3);
  expect(entry()).not.toContain(nearest);
});

test('at rest among equally near nodes, each keeps few links and the first nodes are no hubs', async () => {
  const overlay = new SimulatedTapestry(new World({ seed: 4 }));
  await overlay.growTo(64);
  await overlay.world.runFor(90_000);
  const links = overlay.members.map(({ tapestry }) => tapestry.rpc.connected().length);
  // A map has about 19 primaries here, and 40 nodes.
  expect(links.reduce((sum, count) => sum + count) / links.length).toBeLessThan(30);
  // Only a node that is alone in ending with its digit must be known to all.
  expect(links.filter((count) => count > 45)).toHaveLength(1);
});
