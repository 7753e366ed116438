import { expect, test } from 'vitest';
import { distance, positionOf, ringSize } from '../../src/core/ids.ts';
import { findSuccessorVia } from '../../src/overlays/chord/remote.ts';
import { Ring } from './ring.ts';

/** A TLS record inside TCP and IPv4. */
const overheadBytes = 74;

async function idleBytesPerSecond(size: number) {
  const ring = await Ring.of(size);
  const sent = () =>
    ring.members.reduce((sum, { machine }) => sum + machine.sent.bytes + overheadBytes * machine.sent.writes, 0);
  await ring.world.runFor(60_000);
  const before = sent();
  await ring.world.runFor(60_000);
  return (sent() - before) / 60 / size;
}

test('a quiet ring costs a node under 1 KB a second, and little more when it is large', async () => {
  const small = await idleBytesPerSecond(5);
  expect(small).toBeLessThan(1000);
  expect(await idleBytesPerSecond(64)).toBeLessThan(1.25 * small);
});

test('fingers keep lookups short where the successor list does not', async () => {
  const ring = await Ring.of(64, { seed: 1 }, { successors: 2 });
  await ring.world.runFor(60_000);
  expect(await ring.expectRightLookups(200)).toBeLessThan(Math.log2(64));

  const { rpc } = ring.any();
  const position = (positionOf(rpc.self.id) + 0.8 * ringSize) % ringSize;
  const { member, hops, path } = await ring.world.run(findSuccessorVia(rpc, rpc.self, Math.floor(position), []));
  const ahead = path.map(({ id }) => distance(positionOf(rpc.self.id), positionOf(id)));
  expect(hops).toBeGreaterThan(1);
  expect([path.length, ahead[0], path.at(-1)]).toEqual([hops + 1, 0, member]);
  expect(ahead).toEqual([...new Set(ahead)].sort((a, b) => a - b));
});

test('a finger is the candidate with the shortest round trip', async () => {
  const near = new Set<string>();
  const latencyMs = (from: string, to: string) => (near.has(from) && near.has(to) ? 1 : 40);
  const ring = await Ring.of(24, { seed: 1, latencyMs }, { successors: 8 });
  const position = 1000;
  const farHalf = ring.members.filter(({ self }) => distance(position, positionOf(self.id)) >= ringSize / 2);
  const nearest = farHalf[5].self;
  near.add(farHalf[5].host).add('10.2.0.1');
  const { chord } = await ring.add({ id: position.toString(16).padStart(13, '0').padEnd(32, '0'), host: '10.2.0.1' });
  await ring.world.runFor(5000);
  const startedAt = ring.world.now;
  expect(await ring.world.run(chord.findSuccessor(positionOf(nearest.id)))).toEqual({ member: nearest, hops: 1 });
  expect(ring.world.now - startedAt).toBeLessThan(40);
});
