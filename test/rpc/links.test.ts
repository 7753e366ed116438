import { expect, test } from 'vitest';
import { bootServer, echo, hang, remark, servers, upload } from './echo.ts';
import { bootStation } from './station.ts';

test.each([1, 2, 3, 4])('two nodes that dial each other at once keep one link (seed %i)', async (seed) => {
  const { world, a, b } = await servers({ seed, jitterMs: 5 });
  for (let second = 0; second < 20; second++) {
    const calls = [a.rpc.call(b.self, echo, 'to b'), b.rpc.call(a.self, echo, 'to a')];
    expect(await world.run(Promise.all(calls))).toEqual(['to b', 'to a']);
    await world.runFor(1000);
  }
  expect([a.transport.connections.size, b.transport.connections.size]).toEqual([1, 1]);
});

test('an idle link closes and the next call opens another, but one with a call under way stays', async () => {
  const { world, a, b, c, outcome } = await servers();
  await outcome(a.rpc.call(b.self, echo, ''));
  a.rpc.call(c.self, hang, undefined, 600_000);
  await world.runFor(50_000);
  expect(a.rpc.isLinked(b.self)).toBe(true);
  await world.runFor(30_000);
  expect(a.rpc.connected()).toMatchObject([c.self]);
  expect(b.transport.connections.size).toBe(0);
  expect(await outcome(a.rpc.call(b.self, echo, 'again'))).toBe('again');
});

test('two nodes that cannot reach each other talk through a third, until they can', async () => {
  const { world, a, b, c, outcome } = await servers();
  await outcome(a.rpc.call(c.self, echo, 'linked'));
  world.partition(['a'], ['b']);
  const large = Buffer.alloc(1 << 20);
  expect(await outcome(a.rpc.call(b.self, upload, large))).toBe(large.length);
  expect(await outcome(b.rpc.call(a.self, echo, 'back'))).toBe('back');
  expect(c.machine.sent.bytes).toBeGreaterThan(large.length);
  expect(c.handled).toEqual(['linked']);

  world.heal();
  for (let second = 0; second < 20; second++) {
    expect(await outcome(a.rpc.call(b.self, echo, 'meanwhile'))).toBe('meanwhile');
    await world.runFor(1000);
  }
  const relayed = c.machine.sent.bytes;
  expect(await outcome(a.rpc.call(b.self, upload, large))).toBe(large.length);
  expect(c.machine.sent.bytes).toBe(relayed);
});

test('a flood through a relay is OVERLOADED as a direct one is, and piles up nothing at the relay', async () => {
  const { world, a, b, c, outcome } = await servers();
  world.network.cutChance = 0;
  await outcome(a.rpc.call(c.self, echo, ''));
  world.partition(['a'], ['b']);
  await outcome(a.rpc.call(b.self, echo, ''));
  const mebibyte = Buffer.alloc(1 << 20);
  const calls = [];
  b.machine.pause();
  for (let turn = 0; turn < 100; turn++) {
    calls.push(a.rpc.call(b.self, upload, mebibyte, 60_000).catch((error) => error.code));
    await world.runFor(5);
  }
  expect(a.machine.sent.bytes).toBeLessThan(4 * mebibyte.length);
  b.machine.resume();
  expect(new Set(await outcome(Promise.all(calls)))).toEqual(new Set([mebibyte.length, 'OVERLOADED']));
});

test('a call through a relay that dies is OUTCOME_UNKNOWN', async () => {
  const { world, a, b, c, outcome } = await servers();
  await outcome(a.rpc.call(c.self, echo, ''));
  world.partition(['a'], ['b']);
  await outcome(a.rpc.call(b.self, echo, ''));
  const call = outcome(a.rpc.call(b.self, hang, undefined, 60_000));
  c.machine.crash();
  expect(await call).toBe('OUTCOME_UNKNOWN');
  await world.runFor(100);
  expect([a.rpc.connected(), b.rpc.connected()]).toEqual([[], []]);
});

test('a link that carries only one way is given up for a relay, though the peer keeps talking', async () => {
  const { world, a, b, c, outcome } = await servers();
  await outcome(a.rpc.call(b.self, echo, ''));
  await outcome(a.rpc.call(c.self, echo, ''));
  b.runtime.tasks.every(100, () => b.rpc.notify(a.self, remark, 'chatter'));
  b.runtime.tasks.every(400, () => b.rpc.call(a.self, echo, 'heartbeat'));
  world.block('a', 'b');
  // The peer gives the link up first, and its goodbye says that the request never came.
  expect(await outcome(a.rpc.call(b.self, echo, 'lost'))).toBe('UNAVAILABLE');
  expect(await outcome(a.rpc.call(b.self, echo, 'relayed'))).toBe('relayed');
});

test('a relay is ready by the time that a link which was cut is given up', async () => {
  const { world, a, b, c, outcome } = await servers();
  await outcome(Promise.all([a.rpc.call(b.self, echo, ''), b.rpc.call(a.self, echo, '')]));
  await outcome(a.rpc.call(c.self, echo, ''));
  world.partition(['a'], ['b']);
  expect(await outcome(a.rpc.call(b.self, echo, 'lost'))).toBe('OUTCOME_UNKNOWN');
  expect(await outcome(a.rpc.call(b.self, echo, 'relayed', 100))).toBe('relayed');
});

test('a neighbour that reaches the peer is found among many that do not', async () => {
  const { world, a, b, c, outcome } = await servers();
  const others = await Promise.all(['d', 'e', 'f', 'g'].map((host) => bootServer(world, host)));
  for (const { self } of [c, ...others]) await outcome(a.rpc.call(self, echo, ''));
  world.partition(['a', 'd', 'e', 'f', 'g'], ['b']);
  const answer = a.runtime.tasks.retry(() => a.rpc.call(b.self, echo, 'found', 10_000).catch(() => undefined));
  expect(await world.run(answer, 50_000)).toBe('found');
});

test('a node of another mesh, or with another secret, is refused with the cause', async () => {
  const { world, a, c, outcome } = await servers();
  const stranger = await bootServer(world, 'stranger', { meshId: 'theirs' });
  a.rpc.enterMesh('ours');
  await expect(world.run(a.rpc.meet(stranger.self.address))).rejects.toMatchObject({
    code: 'UNAUTHORIZED',
    message: expect.stringContaining('another mesh'),
  });
  expect(await outcome(a.rpc.call(stranger.self, echo, 'hello'))).toBe('UNAVAILABLE');
  expect(stranger.handled).toEqual([]);
  c.machine.secret = 'another';
  expect(await outcome(a.rpc.meet(c.self.address))).toBe('UNAUTHORIZED');
});

test('a call never reaches another node that has taken over the address', async () => {
  const { world, a, b } = await servers();
  const successor = await bootServer(world, 'b');
  await expect(world.run(a.rpc.call(b.self, echo, 'for b'))).rejects.toThrow('is now another node');
  expect(successor.handled).toEqual([]);
});

test('a copy of a running node is refused, and let in at its new address once the first is dead', async () => {
  const { world, a, b, outcome } = await servers();
  await outcome(b.rpc.call(a.self, echo, ''));
  const copy = await bootStation(world, 'copy', { id: b.self.id });
  for (const { address } of [a.self, b.self]) {
    await expect(world.run(copy.rpc.meet(address))).rejects.toThrow('is already running elsewhere');
  }
  expect(await outcome(a.rpc.call(b.self, echo, 'the first'))).toBe('the first');
  b.machine.crash({ powerCut: true });
  expect(await world.run(copy.rpc.meet(a.self.address))).toMatchObject(a.self);
  expect(a.rpc.current(b.self)).toEqual(copy.self);
});

test('a seed list may name the node itself', async () => {
  const { world, a } = await servers();
  expect(await world.run(a.rpc.meet(a.self.address))).toMatchObject(a.self);
  await world.runFor(100);
  expect(a.rpc.connected()).toEqual([]);
});
