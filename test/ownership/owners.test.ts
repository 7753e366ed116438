import { expect, test } from 'vitest';
import { simulate } from '../../src/sim/mesh.ts';

const tuning = { initialShards: 8, shardsPerNode: 1 };
const sleep = (mesh, ms) => new Promise((resolve) => mesh.world.clock.after(ms, resolve));
const otherThan = (mesh, peer) => mesh.node(mesh.node(0).id === peer.id ? 1 : 0);

test("a call runs on the key's owner, with values both ways", async () => {
  const handlers = {
    describe: ({ key, fence, node }, argument) => ({ key, fence, id: node.id, argument }),
    nothing: async () => {},
  };
  const mesh = await simulate({ nodes: 3, seed: 1, tuning, handlers });
  const client = await mesh.client();
  const argument = { when: new Date(5), bytes: new Uint8Array([1]) };
  for (const key of ['a', 'b', 'ключ']) {
    const { owner, fence, local } = await mesh.run(client.lookup(key));
    expect(local).toBe(false);
    expect(await mesh.run(mesh.node(owner).lookup(key))).toEqual({ owner, fence, local: true });
    for (const caller of [client, mesh.node(owner)]) {
      expect(await mesh.run(caller.call(key, 'describe', argument))).toEqual({ key, fence, id: owner.id, argument });
    }
  }
  expect(await mesh.run(client.call('a', 'nothing'))).toBeUndefined();
});

test("a handler's failure reaches the caller, and harms nobody", async () => {
  const handlers = {
    fail: async () => Promise.reject(Object.assign(new RangeError('No such seat'), { code: 'E_SEAT' })),
    odd: () => {
      throw Object.create(null);
    },
    map: () => new Map(),
  };
  const mesh = await simulate({ nodes: 1, seed: 2, tuning, handlers });
  const client = await mesh.client();
  await expect(mesh.run(client.call('a', 'fail'))).rejects.toMatchObject({
    code: 'HANDLER_FAILED',
    message: 'No such seat',
    cause: { name: 'RangeError', message: 'No such seat', code: 'E_SEAT' },
  });
  for (const name of ['odd', 'map'])
    await expect(mesh.run(client.call('a', name))).rejects.toMatchObject({ code: 'HANDLER_FAILED' });
  for (const name of ['missing', 'toString']) {
    await expect(mesh.run(client.call('a', name, 1, { timeoutMs: 300 }))).rejects.toMatchObject({ code: 'NO_HANDLER' });
  }
});

test('a call waits for a deploy to bring its handler', async () => {
  const handlers = {};
  const mesh = await simulate({ nodes: 3, seed: 3, tuning, handlers });
  const call = mesh.node(0).call('a', 'added');
  await mesh.runFor({ seconds: 3 });
  handlers.added = () => 'here';
  expect(await mesh.run(call)).toBe('here');
});

test.each(['abort', 'timeout', 'death'])("the caller's %s reaches the handler", async (how) => {
  let signal = null;
  const handlers = {
    hang: (call) => {
      signal = call.signal;
      return new Promise(() => {});
    },
  };
  const mesh = await simulate({ nodes: 3, seed: 4, tuning, handlers });
  const caller = otherThan(mesh, (await mesh.run(mesh.node(0).lookup('a'))).owner);
  const controller = new AbortController();
  const outcome = caller
    .call('a', 'hang', 1, { signal: controller.signal, timeoutMs: how === 'timeout' ? 300 : 60_000 })
    .catch((error) => error.code);
  await mesh.runFor(100);
  expect(signal.aborted).toBe(false);
  if (how === 'abort') controller.abort();
  if (how === 'death') mesh.crash(caller);
  await mesh.runFor({ seconds: 1 });
  expect(signal.aborted).toBe(true);
  if (how !== 'death') expect(await outcome).toBe('OUTCOME_UNKNOWN');
});

test('a call whose owner dies is not run again, and one that had not started is re-routed', async () => {
  const runs = [];
  const handlers = { slow: (_, name) => sleep(mesh, 500, runs.push(name)).then(() => name) };
  const mesh = await simulate({ nodes: 3, seed: 5, tuning, handlers });
  const client = await mesh.client();
  const before = await mesh.run(client.lookup('a'));
  const first = client.call('a', 'slow', 'first').catch((error) => error.code);
  await mesh.runFor(100);
  mesh.crash(before.owner);
  expect(await mesh.run(first)).toBe('OUTCOME_UNKNOWN');
  expect(await mesh.run(client.call('a', 'slow', 'second'))).toBe('second');
  expect(runs).toEqual(['first', 'second']);
  expect((await mesh.run(client.lookup('a'))).fence).toBeGreaterThan(before.fence);
});

test('a graceful stop hands every key over with no failed call, and lets running calls write', async () => {
  const handlers = {
    async count({ key, fence, node }) {
      await sleep(mesh, 30);
      return node.store('counts').increment(key, 1, { fence });
    },
  };
  const mesh = await simulate({ nodes: 4, seed: 6, tuning: { initialShards: 32 }, handlers });
  const client = await mesh.client();
  let isRunning = true;
  const workers = Array.from({ length: 20 }, async (_, index) => {
    for (let expected = 1; isRunning; expected++) expect(await client.call(`key-${index}`, 'count')).toBe(expected);
  });
  for (const index of [0, 1, 2, 3]) {
    await mesh.runFor(300);
    await mesh.run(mesh.node(index).close());
    await mesh.restart(index);
    await mesh.runFor({ seconds: 1 });
  }
  isRunning = false;
  await mesh.run(Promise.all(workers));
});

test.each(['isolate', 'crash', 'close'])("a job runs on one node at a time through an owner's %s", async (fault) => {
  const mesh = await simulate({ nodes: 3, seed: 7, tuning });
  const story = [];
  for (const index of [0, 1, 2]) {
    mesh.node(index).own('cron', ({ fence, lost }) => {
      story.push({ event: 'start', index, fence });
      lost.addEventListener('abort', () => story.push({ event: 'lost', index, fence }));
    });
  }
  await mesh.runFor({ seconds: 2 });
  expect(story).toHaveLength(1);
  const [first] = story;
  if (fault === 'close') await mesh.run(mesh.node(first.index).close());
  else mesh[fault](first.index);
  await mesh.runFor({ seconds: 5 });
  const events = story.map(({ event }) => event).slice(0, 3);
  expect(events).toEqual(fault === 'crash' ? ['start', 'start'] : ['start', 'lost', 'start']);
  expect(story.at(-1).index).not.toBe(first.index);
  expect(story.at(-1).fence).toBeGreaterThan(first.fence);
});

test('a job that fails starts again, until it is stopped', async () => {
  const mesh = await simulate({ nodes: 1, seed: 8, tuning });
  const signals = [];
  const stop = mesh.node(0).own('cron', async ({ lost }) => {
    if (signals.push(lost) < 3) throw new Error('Not yet');
  });
  await mesh.runFor({ seconds: 30 });
  expect(signals.map(({ aborted }) => aborted)).toEqual([false, false, false]);
  stop();
  expect(signals[2].aborted).toBe(true);
});

test('a paused owner cannot write after it is replaced', async () => {
  const mesh = await simulate({ nodes: 5, seed: 9, tuning });
  const before = await mesh.run(mesh.node(0).lookup('doc'));
  const heir = otherThan(mesh, before.owner);
  mesh.pause(before.owner);
  await mesh.runFor({ seconds: 10 });
  const { fence } = await mesh.run(heir.lookup('doc'));
  await mesh.run(heir.store('docs').getEntry('doc', { fence }));
  mesh.resume(before.owner);
  const write = mesh.node(before.owner).store('docs').put('doc', 'stale', { fence: before.fence });
  await expect(mesh.run(write)).rejects.toMatchObject({ code: 'CONFLICT' });
});

test('a split ends the tenure of both halves, and each comes back with a higher fence', async () => {
  const mesh = await simulate({ nodes: 1, seed: 10, tuning: { initialShards: 8, splitBytes: 20_000 } });
  const node = mesh.node(0);
  const changes = [];
  node.on('ownership', (change) => change.includes('doc') && changes.push(`${change.type} ${change.fence}`));
  const { fence } = await mesh.run(node.lookup('doc'));
  await mesh.run(
    node.store('rows').putMany(Array.from({ length: 2200 }, (_, index) => [`key-${index}`, 'x'.repeat(80)])),
  );
  await mesh.runFor({ seconds: 15 });
  expect(changes).toEqual([`lost ${fence}`, `gained ${fence + 1}`]);
});
