import { expect, test } from 'vitest';
import { nothing } from '../../src/core/codec.ts';
import { WeftnetError } from '../../src/core/errors.ts';
import { limits } from '../../src/core/limits.ts';
import { method } from '../../src/rpc/messages.ts';
import { echo, hang, remark, servers, upload, urgent } from './echo.ts';

const extra = method(910, 'test.extra', nothing, nothing);
const mebibyte = Buffer.alloc(1 << 20);

test('calls and notices arrive whole and in order, however the stream is cut', async () => {
  const { world, a, b } = await servers({ jitterMs: 5 });
  world.network.cutChance = 1;
  const texts = Array.from({ length: 300 }, (_, i) => `${i}é`.repeat(i * 3));
  expect(await world.run(Promise.all(texts.map((text) => a.rpc.call(b.self, echo, text))))).toEqual(texts);
  a.rpc.notify(b.self, remark, 'last but one');
  expect(await world.run(a.rpc.call(b.self, echo, 'last'))).toBe('last');
  expect(b.handled).toEqual([...texts, 'last but one', 'last']);
  expect(await world.run(a.rpc.call(b.self, upload, new Uint8Array(0)))).toBe(0);
});

test('what is sent in one turn leaves in one write', async () => {
  const { world, a, b } = await servers();
  await world.run(a.rpc.call(b.self, echo, ''));
  const { writes } = a.machine.sent;
  await world.run(Promise.all(Array.from({ length: 100 }, () => a.rpc.call(b.self, echo, 'x'))));
  expect(a.machine.sent.writes - writes).toBe(1);
});

test('a node calls itself without the network', async () => {
  const { a, outcome } = await servers();
  expect(await outcome(a.rpc.call(a.self, echo, 'me'))).toBe('me');
  expect(await outcome(a.rpc.call(a.self, hang, undefined))).toBe('OUTCOME_UNKNOWN');
  expect(a.machine.sent.bytes).toBe(0);
});

test('a slow handler meets its deadline, not before, and the link outlives it', async () => {
  const { world, a, b, outcome } = await servers();
  expect(await outcome(a.rpc.call(b.self, hang, undefined, 7000))).toBe('OUTCOME_UNKNOWN');
  expect(world.now).toBeGreaterThanOrEqual(7000);
  expect(world.now).toBeLessThan(7100);
  expect(a.rpc.isLinked(b.self)).toBe(true);
});

test('a call that was never sent is UNAVAILABLE, and does not arrive later', async () => {
  const { world, a, b, c, outcome } = await servers({ latencyMs: 100 });
  expect(await outcome(a.rpc.call(b.self, echo, 'too late', 150))).toBe('UNAVAILABLE');
  c.machine.crash();
  expect(await outcome(a.rpc.call(c.self, echo, 'refused'))).toBe('UNAVAILABLE');
  expect(await outcome(a.rpc.call({ id: 'gone', address: 'off:7946' }, echo, '', 60_000))).toBe('UNAVAILABLE');
  expect(await outcome(a.rpc.call(b.self, extra, undefined))).toBe('UNAVAILABLE');
  await world.runFor(10_000);
  expect(b.handled).toEqual([]);
});

test.each([false, true])('a call whose receiver dies is OUTCOME_UNKNOWN (power cut: %s)', async (powerCut) => {
  const { world, a, b, outcome } = await servers();
  const call = outcome(a.rpc.call(b.self, hang, undefined, 60_000));
  await world.runFor(100);
  b.machine.crash({ powerCut });
  expect(await call).toBe('OUTCOME_UNKNOWN');
  expect(world.now).toBeLessThan(2300);
});

test('a node that stalls does not blame its peer for the silence', async () => {
  const { world, a, b, outcome } = await servers({ latencyMs: 10 });
  await outcome(a.rpc.call(b.self, echo, ''));
  for (let stall = 0; stall < 5; stall++) {
    const call = a.rpc.call(b.self, echo, 'still here', 60_000);
    a.machine.pause();
    await world.runFor(10_000);
    a.machine.resume();
    expect(await outcome(call)).toBe('still here');
  }
});

test("a handler's error reaches the caller with its code and message", async () => {
  const { world, a, b } = await servers();
  b.rpc.handle(extra, async () => {
    throw new WeftnetError('CONFLICT', 'Somebody was first.');
  });
  const call = world.run(a.rpc.call(b.self, extra, undefined));
  await expect(call).rejects.toMatchObject({ code: 'CONFLICT', message: 'Somebody was first.' });
});

test('stopping a node settles every call that it was waiting on', async () => {
  const { world, a, b, outcome } = await servers();
  const sent = outcome(a.rpc.call(b.self, hang, undefined, 60_000));
  await world.runFor(100);
  const unsent = outcome(a.rpc.call({ id: 'gone', address: 'off:7946' }, echo, '', 60_000));
  a.runtime.tasks.stop();
  expect([await sent, await unsent]).toEqual(['OUTCOME_UNKNOWN', 'CLOSED']);
  expect(await outcome(a.rpc.call(b.self, echo, ''))).toBe('CLOSED');
  expect(a.transport.connections.size).toBe(0);
});

test('unsent bytes are bounded: the excess is OVERLOADED, and the rest arrives', async () => {
  const { world, a, b, outcome } = await servers();
  world.network.cutChance = 0;
  await outcome(a.rpc.call(b.self, echo, ''));
  const room = limits.maxQueuedBytes / mebibyte.length;
  const calls = Array.from({ length: room + 5 }, () => outcome(a.rpc.call(b.self, upload, mebibyte)));
  expect(a.rpc.notify(b.self, remark, 'dropped')).toBe(false);
  expect(await Promise.all(calls)).toEqual([...Array(room).fill(mebibyte.length), ...Array(5).fill('OVERLOADED')]);
  expect(await outcome(a.rpc.call(b.self, echo, 'room again'))).toBe('room again');
});

test.each([false, true])('requests that await an answer are bounded (linked: %s)', async (linked) => {
  const { a, b, outcome } = await servers();
  if (linked) await outcome(a.rpc.call(b.self, echo, ''));
  const refusals: string[] = [];
  const waiter = { deadline: Number.POSITIVE_INFINITY, resolve() {}, reject: ({ code }) => refusals.push(code) };
  for (let i = 0; i < limits.maxPendingRequests + 2; i++) a.rpc.request(b.self, hang, undefined, waiter);
  expect(refusals).toEqual(['OVERLOADED', 'OVERLOADED']);
});

test('a control message overtakes bulk that was queued before it', async () => {
  const { world, a, b } = await servers({ latencyMs: 10 });
  await world.run(a.rpc.call(b.self, echo, 'linked'));
  const uploads = Array.from({ length: 20 }, () => a.rpc.call(b.self, upload, mebibyte));
  await world.runFor(1);
  await world.run(Promise.all([a.rpc.call(b.self, urgent, undefined), ...uploads]));
  expect(b.handled.slice(0, 4)).toEqual(['linked', 'upload', 'urgent', 'upload']);
});

test('heartbeats keep a peer alive through a transfer that outlasts a lease', async () => {
  const { world, a, b } = await servers({ latencyMs: 50 });
  const down: unknown[] = [];
  a.peers.onDown((peer) => down.push(peer));
  a.runtime.tasks.every(1000, () => a.peers.watch(b.self));
  const watched = a.peers.watch(b.self);
  await world.run(Promise.all(Array.from({ length: 50 }, () => a.rpc.call(b.self, upload, mebibyte, 60_000))));
  expect(world.now).toBeGreaterThan(4000);
  expect([watched.isAlive, down]).toEqual([true, []]);
  b.machine.crash({ powerCut: true });
  await world.runFor(2500);
  expect([watched.isAlive, down]).toEqual([false, [b.self]]);
});

test.each([
  ['bytes', 100, upload, mebibyte],
  ['requests', limits.maxPendingRequests, hang, undefined],
])('a link that is full of %s still carries heartbeats, both ways', async (_, count, filler, body) => {
  const { world, a, b, outcome } = await servers({ latencyMs: 50 });
  await outcome(a.rpc.call(b.self, echo, 'linked'));
  const waiter = { deadline: Number.POSITIVE_INFINITY, resolve() {}, reject() {} };
  for (let left = count; left > 0; left--) a.rpc.request(b.self, filler, body, waiter);
  expect(await outcome(a.rpc.call(b.self, echo, 'more'))).toBe('OVERLOADED');
  const urgently = [a.rpc.call(b.self, urgent, undefined, 10_000), b.rpc.call(a.self, urgent, undefined, 10_000)];
  await world.run(Promise.all(urgently));
  expect([a.handled, b.handled]).toEqual([['urgent'], expect.arrayContaining(['urgent'])]);
});
