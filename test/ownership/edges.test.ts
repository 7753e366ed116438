import { expect, test } from 'vitest';
import { silentLogger } from '../../src/core/tasks.ts';
import { perKey } from '../../src/index.ts';
import { simulate } from '../../src/sim/mesh.ts';

const tuning = { initialShards: 8, shardsPerNode: 1 };
const sleep = (mesh, ms) => new Promise((resolve) => mesh.world.clock.after(ms, resolve));

test('a call that is on the wire as its old owner closes is re-routed', async () => {
  let runs = 0;
  const handlers = { run: () => ++runs };
  const mesh = await simulate({ nodes: 3, seed: 1, tuning, handlers, latencyMs: 5 });
  const { owner } = await mesh.run(mesh.node(0).lookup('a'));
  const client = await mesh.client();
  await mesh.run(client.call('a', 'run'));
  await mesh.run(mesh.node(owner).close());
  expect(await mesh.run(client.call('a', 'run'))).toBe(2);
});

test('a listener that asks for its key again as a split takes it does not get the old fence back', async () => {
  const mesh = await simulate({ nodes: 1, seed: 10, tuning: { initialShards: 1, shardsPerNode: 0, splitBytes: 2000 } });
  const node = mesh.node(0);
  const keys = Array.from({ length: 20 }, (_, index) => `key-${index}`);
  const { fence } = await mesh.run(node.lookup('a'));
  const lookups = [];
  const gained = [];
  node.on('ownership', (change) => {
    if (change.type === 'gained') gained.push(change.fence);
    else lookups.push(...keys.filter(change.includes).map((key) => node.lookup(key)));
  });
  await mesh.run(node.store('rows').putMany(keys.map((key) => [key, 'x'.repeat(100)])));
  await mesh.runFor({ seconds: 10 });
  const fences = (await mesh.run(Promise.all(lookups))).map((found) => found.fence);
  expect(gained.length).toBeGreaterThan(1);
  expect(Math.min(...gained, ...fences)).toBeGreaterThan(fence);
});

test('a listener that rejects is logged, and the others are still told', async () => {
  const logged = [];
  const logger = () => ({ ...silentLogger, error: ({ err }) => logged.push(err.message) });
  const mesh = await simulate({ nodes: 1, seed: 2, tuning: { initialShards: 1, shardsPerNode: 0 }, logger });
  const told = [];
  await mesh.run(mesh.node(0).lookup('a'));
  mesh
    .node(0)
    .on('ownership', () => Promise.reject(new Error('mine')))
    .on('ownership', ({ type }) => told.push(type));
  await mesh.run(mesh.node(0).close());
  expect([logged, told]).toEqual([['mine'], ['lost']]);
});

test('a job that is added while the lease seems to have lapsed still runs', async () => {
  const mesh = await simulate({ nodes: 3, seed: 3, tuning });
  await mesh.runFor({ seconds: 3 });
  const { owner } = await mesh.run(mesh.node(0).lookup('cron'));
  let runs = 0;
  mesh.machine(owner).jumpWallClock(60_000);
  for (const index of [0, 1, 2]) mesh.node(index).own('cron', () => runs++);
  await mesh.runFor(1);
  mesh.machine(owner).jumpWallClock(-60_000);
  await mesh.runFor({ seconds: 5 });
  expect(runs).toBe(1);
});

test('a handler is cancelled when its caller restarts, however quickly', async () => {
  const signals = [];
  const handlers = { hang: ({ signal }) => new Promise(() => signals.push(signal)) };
  const mesh = await simulate({ nodes: 3, seed: 4, tuning, handlers });
  const { owner } = await mesh.run(mesh.node(0).lookup('a'));
  const index = mesh.node(0).id === owner.id ? 1 : 0;
  for (let restarts = 0; restarts < 3; restarts++) {
    mesh.node(index).call('a', 'hang');
    await mesh.runFor(100);
    await mesh.restart(index);
    await mesh.runFor(500);
    expect(signals[restarts].aborted).toBe(true);
  }
});

test('a handler can still call another key while the only node closes', async () => {
  const handlers = {
    outer: ({ node }) => sleep(mesh, 200).then(() => node.call('b', 'inner')),
    inner: () => 'done',
  };
  const mesh = await simulate({ nodes: 1, seed: 5, tuning, handlers });
  const client = await mesh.client();
  const call = client.call('a', 'outer');
  await mesh.runFor(100);
  expect(await mesh.run(Promise.all([call, mesh.node(0).close()]))).toEqual(['done', undefined]);
});

test('state for a key is made once under each owner, and again after a failure or when forgotten', async () => {
  let made = 0;
  const stateOf = perKey(async () => (++made === 1 ? Promise.reject(new Error('Not yet')) : made));
  const handlers = { read: (call) => stateOf(call), forget: (call) => stateOf.forget(call) };
  const mesh = await simulate({ nodes: 3, seed: 6, tuning, handlers });
  const client = await mesh.client();
  const read = (key) => client.call(key, 'read').catch((error) => error.message);
  expect(await mesh.run(read('a'))).toBe('Not yet');
  expect(await mesh.run(Promise.all([read('a'), read('a')]))).toEqual([2, 2]);
  expect(await mesh.run(read('b'))).toBe(3);
  await mesh.run(client.call('a', 'forget'));
  expect(await mesh.run(read('a'))).toBe(4);
  await mesh.run(mesh.node((await mesh.run(client.lookup('a'))).owner).close());
  expect(await mesh.run(read('a'))).toBe(5);
});

test('a call that is given up while it waits for its turn on a busy owner never runs unaborted', async () => {
  const signals = [];
  const mesh = await simulate({
    nodes: 1,
    seed: 1,
    tuning,
    handlers: { poll: ({ signal }) => new Promise(() => signals.push(signal)) },
  });
  const client = await mesh.client();
  await mesh.run(client.lookup('a'));
  const { backlog } = mesh.node(0).rpc.handlers;
  backlog.hasRoom = () => false;
  const giveUp = new AbortController();
  const abandoned = client.call('a', 'poll', undefined, { signal: giveUp.signal }).catch(({ code }) => code);
  void client.call('a', 'poll').catch(() => {});
  await mesh.runFor(100);
  giveUp.abort();
  await mesh.runFor(100);
  backlog.hasRoom = () => true;
  backlog.resume();
  await mesh.runFor(100);
  expect([await abandoned, signals.length]).toEqual(['OUTCOME_UNKNOWN', 1]);
});

test('a stand-in passes on the keys that it wins, since it runs no jobs, and shows as what it is', async () => {
  const mesh = await simulate({ nodes: 0, seed: 1, tuning });
  const nodes = await Promise.all([false, false, true].map((isStandIn) => mesh.add({ expect: 3, isStandIn })));
  const started = [];
  for (const worker of nodes.slice(0, 2))
    for (let key = 0; key < 20; key++)
      worker.own(`job-${key}`, ({ key, node }) => started.push([key, node === worker]));
  await mesh.runFor(1000);
  expect(new Set(started.map(String))).toEqual(new Set(Array.from({ length: 20 }, (_, key) => `job-${key},true`)));
  const { members, underReplicated, survivesCrash } = await mesh.run(nodes[0].status());
  expect(survivesCrash).toBe(false);
  expect([members.find(({ id }) => id === nodes[2].id), underReplicated]).toMatchObject([
    { state: 'stand-in', leads: 0 },
    0,
  ]);
});
