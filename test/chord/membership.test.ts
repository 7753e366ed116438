import { expect, test } from 'vitest';
import { positionOf } from '../../src/core/ids.ts';
import { findSuccessorVia, neighboursOf } from '../../src/overlays/chord/remote.ts';
import { bootStation } from '../rpc/station.ts';
import { Ring } from './ring.ts';

const seeds = [1, 2, 3, 4, 5];

test.each([1, 2, 3, 21, 22, 40])('a ring of %i is ordered, and finds every successor', async (size) => {
  const ring = await Ring.of(size);
  await ring.expectRightLookups();
  for (const { self } of ring.members) {
    expect((await ring.world.run(ring.any().chord.findSuccessor(positionOf(self.id)))).member).toEqual(self);
  }
});

test('a join into a quiet ring takes a few round trips, and every member then lists the newcomer', async () => {
  const ring = await Ring.of(5, { seed: 2, latencyMs: 50 });
  const startedAt = ring.world.now;
  await ring.add();
  ring.expectOrdered();
  expect((ring.world.now - startedAt) / 100).toBeLessThan(12);
});

test.each(seeds)('ten nodes that join at once form one ring within two seconds (seed %i)', async (seed) => {
  const ring = await Ring.of(1, { seed, latencyMs: 5, jitterMs: 5 });
  const first = ring.any();
  const walkFinds = async () => {
    const { chord, self } = await ring.boot();
    await chord.join(first.self);
    const walked = new Set();
    for (let at = first.self; !walked.has(at.id); at = (await neighboursOf(first.rpc, at)).successors[0]) {
      walked.add(at.id);
    }
    expect(walked).toContain(self.id);
  };
  await ring.world.run(Promise.all(Array.from({ length: 10 }, walkFinds)), 2000);
  await ring.settles(2000 - ring.world.now);
});

test.each(seeds)('nodes that all join through each other at once form one ring (seed %i)', async (seed) => {
  const ring = new Ring({ seed, latencyMs: 5, jitterMs: 5 });
  const members = [];
  for (let i = 0; i < 12; i++) members.push(await ring.boot());
  await ring.world.run(Promise.all(members.map(({ chord }, i) => chord.join(members[(i + 1) % 12].self))), 2000);
  await ring.settles(500);
});

test.each(seeds)('nodes that only have contacts find each other (seed %i)', async (seed) => {
  const ring = new Ring({ seed });
  const contacts = Array.from({ length: 10 }, (_, i) => `10.0.0.${i + 1}:7946`);
  await Promise.all(contacts.map(() => ring.boot({ contacts })));
  await ring.settles(2000);
});

test('joining through a node that is not there fails, and leaves a ring of one', async () => {
  const ring = await Ring.of(1);
  const joining = ring.any().chord.join({ id: 'f'.repeat(32), address: '10.9.9.9:7946' });
  await expect(ring.world.run(joining)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  ring.expectOrdered();
});

test('nodes leave one by one, and the rest close the gap at once', async () => {
  const ring = await Ring.of(6);
  while (ring.members.length > 1) {
    const leaver = ring.any();
    ring.forget(leaver);
    await ring.world.run(leaver.chord.leave());
    await ring.settles(100);
    await ring.expectRightLookups(10);
    await expect(leaver.chord.findSuccessor(0)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  }
  await ring.world.runFor(30_000);
  ring.expectOrdered();
});

test('leaving is prompt when both neighbours are dead', async () => {
  const ring = await Ring.of(3);
  const [leaver, ...others] = ring.members;
  for (const other of others) ring.crash(other, true);
  await expect(ring.world.run(leaver.chord.leave(), 400)).resolves.toBeUndefined();
});

test.each([
  ['killed', false, 1000],
  ['cut off from power', true, 3500],
])('a node that is %s is soon out of every list, down to a ring of one', async (_, powerCut, limitMs) => {
  const ring = await Ring.of(5);
  while (ring.members.length > 1) {
    ring.crash(ring.any(), powerCut);
    await ring.settles(limitMs);
    await ring.expectRightLookups(10);
  }
});

test('a node whose whole successor list dies finds the ring again', async () => {
  const ring = await Ring.of(30, { seed: 3 }, { successors: 3 });
  await ring.world.runFor(5000);
  for (const member of ring.members.slice(4, 9)) ring.crash(member, true);
  await ring.settles(30_000);
});

test.each([false, true])('a node that restarts on a new address is found there (power cut: %s)', async (powerCut) => {
  const ring = await Ring.of(6);
  const old = ring.any();
  ring.crash(old, powerCut);
  const { self } = await ring.add({ id: old.self.id });
  for (const { chord } of ring.members) {
    expect((await ring.world.run(chord.findSuccessor(positionOf(self.id)))).member).toEqual(self);
  }
  await ring.settles(3500);
});

test('a node that restarts in place is drawn back in, and costs nobody their list', async () => {
  const ring = await Ring.of(30);
  const [predecessor, old] = ring.members;
  const lengths = new Set();
  predecessor.chord.onChange(() => lengths.add(predecessor.chord.neighbours().successors.length));
  ring.crash(old);
  await ring.boot({ id: old.self.id, host: old.host });
  await ring.settles(1500);
  expect([...lengths].filter((length) => length < 19)).toEqual([]);
});

test('a client asks a member for a successor and for its neighbours, and is not taken for a member', async () => {
  const ring = await Ring.of(4);
  const { rpc } = await bootStation(ring.world, '10.1.0.1');
  const via = ring.any();
  expect((await ring.world.run(findSuccessorVia(rpc, via.self, 12_345))).member).toEqual(ring.owner(12_345).self);
  expect(await ring.world.run(neighboursOf(rpc, via.self))).toEqual(via.chord.neighbours());
  expect(await ring.world.run(neighboursOf(via.rpc, via.self))).toEqual(via.chord.neighbours());
  ring.expectOrdered();
  ring.crash(via, true);
  await expect(ring.world.run(findSuccessorVia(rpc, via.self, 1))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
});
