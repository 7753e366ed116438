import { expect, test } from 'vitest';
import { positionOf } from '../../src/core/ids.ts';
import { hostsOf, Ring } from './ring.ts';

const seeds = Array.from({ length: Number(process.env.CHORD_SEEDS ?? 4) }, (_, i) => i + 1);

test.each(seeds)('the sides of a ten-minute partition each form a ring, then merge unaided (seed %i)', async (seed) => {
  const ring = await Ring.of(3 + (seed % 5), { seed });
  const sides = [ring.members.filter((_, i) => i % 2 === 0), ring.members.filter((_, i) => i % 2 === 1)];
  ring.world.partition(hostsOf(sides[0]), hostsOf(sides[1]));
  for (const side of sides) await ring.settles(10_000, side);
  await ring.world.runFor(600_000);
  ring.world.heal();
  await ring.settles(15_000);
  await ring.expectRightLookups();
});

test.each(seeds)('a ring cut in three merges again, though its lists are short (seed %i)', async (seed) => {
  const ring = await Ring.of(24, { seed }, { successors: 4 });
  const sideOf = ring.members.map(() => ring.world.random.below(3));
  const [a, b, c] = [0, 1, 2].map((side) => hostsOf(ring.members.filter((_, i) => sideOf[i] === side)));
  ring.world.partition(a, [...b, ...c]);
  ring.world.partition(b, c);
  await ring.world.runFor(30_000);
  ring.world.heal();
  await ring.settles(60_000);
});

test.each(seeds)('rings that never met merge through one contact (seed %i)', async (seed) => {
  const ring = await Ring.of(9, { seed });
  const strangers = ring.members;
  const contacts: string[] = [];
  ring.members = [];
  await ring.add({ contacts });
  for (let i = 0; i < 8; i++) await ring.add();
  contacts.push(strangers[0].self.address);
  ring.members = [...ring.members, ...strangers].sort((a, b) => (a.self.id < b.self.id ? -1 : 1));
  await ring.settles(8000);
});

test.each([
  ['either way', true],
  ['one way', false],
])('neighbours that cannot reach each other %s stay neighbours, without flapping', async (_, bothWays) => {
  const ring = await Ring.of(5);
  const [a, b] = ring.members;
  ring.world.block(a.host, b.host);
  if (bothWays) ring.world.block(b.host, a.host);
  const seen = ring.watchChanges();
  await ring.world.runFor(120_000);
  ring.expectOrdered();
  await ring.expectRightLookups();
  expect(seen.changes).toBe(0);
});

test('a stall of one second, or a reset of every connection, evicts nobody', async () => {
  const ring = await Ring.of(5);
  const seen = ring.watchChanges();
  for (const { machine } of ring.members) {
    machine.pause();
    await ring.world.runFor(1000);
    machine.resume();
    for (let i = 0; i < 50; i++) {
      await ring.world.runFor(21);
      if (i % 10 === 0) machine.dropConnections();
    }
  }
  expect(seen.changes).toBe(0);
});

test('a node that was paused for a minute is evicted, and comes back', async () => {
  const ring = await Ring.of(5);
  const [sleeper, ...awake] = ring.members;
  sleeper.machine.pause();
  await ring.settles(3500, awake);
  await ring.world.runFor(60_000);
  sleeper.machine.resume();
  await ring.settles(3000);
});

test('a slow owner is waited for, and the nodes on the way to it are not blamed', async () => {
  const ring = await Ring.of(30, { seed: 4 }, { successors: 3 });
  await ring.world.runFor(10_000);
  const slow = ring.any();
  const seen = ring.watchChanges();
  slow.machine.pause();
  const others = ring.members.filter((member) => member !== slow);
  const lookups = Promise.all(others.map(({ chord }) => chord.findSuccessor(positionOf(slow.self.id) - 1)));
  await ring.world.runFor(1400);
  slow.machine.resume();
  for (const { member } of await ring.world.run(lookups)) expect(member).toEqual(slow.self);
  expect(seen.changes).toBe(0);
});

test('a peer that the failure detector gives up on is evicted without waiting to stabilize', async () => {
  const ring = await Ring.of(2, { seed: 1 }, { stabilizeMs: 600_000 });
  const [survivor, victim] = ring.members;
  survivor.peers.watch(victim.self);
  ring.crash(victim, true);
  await ring.settles(3000);
});

test.each([false, true])('lookups are right straight after half the ring dies (power cut: %s)', async (powerCut) => {
  const ring = await Ring.of(60);
  await ring.world.runFor(5000);
  for (let i = 0; i < 30; i++) ring.crash(ring.any(), powerCut);
  await ring.expectRightLookups(200);
  await ring.settles(15_000);
});

test.each(seeds)('after churn of every kind the ring matches a sorted array (seed %i)', async (seed) => {
  const ring = await Ring.of(12, { seed, latencyMs: 3, jitterMs: 10 }, { successors: seed % 2 ? 5 : 20 });
  const { world } = ring;
  const contacts = ring.members.map(({ self }) => self.address);
  for (let step = 0; step < 60; step++) {
    const member = ring.any();
    const kind = ring.members.length < 4 ? 0 : world.random.below(7);
    if (kind === 2) {
      ring.forget(member);
      await world.run(member.chord.leave());
    } else if (kind === 3 || kind === 4) ring.crash(member, world.random.chance(0.5));
    else if (kind === 5) member.machine.dropConnections();
    else if (kind === 6) world.block(member.host, ring.any().host);
    if (kind < 2 || kind === 4) {
      const via = ring.any().self;
      const joiner = await ring.boot({ id: kind === 4 ? member.self.id : '', contacts });
      contacts.push(joiner.self.address);
      joiner.runtime.tasks.spawn(() => joiner.chord.join(via));
    }
    await world.runFor(world.random.below(600));
  }
  world.heal();
  await ring.settles(30_000);
  await ring.expectRightLookups();
});
