import { expect, test } from 'vitest';
import { bytes, nothing } from '../../src/core/codec.ts';
import { limits } from '../../src/core/limits.ts';
import { method } from '../../src/rpc/messages.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { tuning } from '../operations/support.ts';
import { servers } from '../rpc/echo.ts';

const large = Buffer.alloc(limits.maxValueBytes);
const codeOf = (call) =>
  call.then(
    () => 'done',
    (error) => error.code,
  );

test.each([
  ['writes', limits.maxRunningBytes, (client, at) => client.store('s').put(`${at}`, large)],
  ['writes to new names', limits.maxRunningBytes, (client, at) => client.store(`s${at}`).put(`${at}`, large)],
  ['calls', limits.maxRunningBytes, (client, at) => client.call(`${at}`, 'take', large)],
  ['broadcasts', limits.maxQueuedBytes, (client) => client.broadcast('topic', large)],
])('a client that floods with %s is refused at once', async (_, room, send) => {
  const mesh = await simulate({ nodes: 1, seed: 1, tuning, handlers: { take() {} } });
  const client = await mesh.client();
  await mesh.run(send(client, 0));
  mesh.pause(0);
  const codes = [];
  const calls = Array.from({ length: room / large.length + 3 }, (_, at) =>
    codeOf(send(client, at)).then((code) => codes.push(code)),
  );
  await mesh.runFor(1);
  expect(new Set(codes)).toEqual(new Set(['OVERLOADED']));
  await mesh.run(client.close());
  await mesh.run(Promise.all(calls));
});

const hold = method(920, 'test.hold', bytes, nothing);
const fetch = method(921, 'test.fetch', nothing, bytes);
const fetchUrgently = method(922, 'test.fetchUrgently', nothing, bytes, 'control');

test('requests that pile up in front of a slow handler are refused by their bytes', async () => {
  const { world, a, b, outcome } = await servers();
  world.network.cutChance = 0;
  let held = 0;
  b.rpc.handle(hold, () => new Promise(() => held++));
  const room = limits.maxQueuedBytes / large.length;
  let code: string;
  for (let sent = 0; sent < 2 * room; sent++) code = await outcome(a.rpc.call(b.self, hold, large, 100));
  expect({ held, code }).toEqual({ held: room, code: 'OVERLOADED' });
});

test.each([fetch, fetchUrgently])(
  'a peer that asks for $name and never reads gets no more than a queue holds',
  async (asked) => {
    const { world, a, b, outcome } = await servers();
    world.network.cutChance = 0;
    let served = 0;
    b.rpc.handle(asked, () => ++served && large);
    await outcome(a.rpc.call(b.self, asked, undefined));
    world.block('b', 'a');
    for (let sent = 0; sent < 60; sent++) {
      a.rpc.call(b.self, asked, undefined).catch(() => {});
      await world.runFor(5);
    }
    expect(served).toBeGreaterThan(2);
    expect(served).toBeLessThan(limits.maxQueuedBytes / large.length + 4);
  },
);

test('a request that no frame can hold is refused, and the link goes on', async () => {
  const { a, b, outcome } = await servers();
  b.rpc.handle(hold, () => undefined);
  const calls = [Buffer.alloc(limits.maxFrameBytes), Buffer.of(1)].map((body) =>
    codeOf(a.rpc.call(b.self, hold, body)),
  );
  expect(await outcome(Promise.all(calls))).toEqual(['TOO_LARGE', 'done']);
});
