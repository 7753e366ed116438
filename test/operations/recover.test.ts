import { expect, test } from 'vitest';
import { bytes } from '../../src/core/codec.ts';
import { limits } from '../../src/core/limits.ts';
import { recover } from '../../src/node/operations/recover.ts';
import { callLarge, handleLarge, largeMethod } from '../../src/shards/recovery/large-calls.ts';
import { differingData } from '../../src/sim/check/at-rest.ts';
import { Safety } from '../../src/sim/check/safety.ts';
import { coverageOf, unserved } from '../../src/sim/check/served.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { all, rows } from '../ordered/support.ts';
import { servers } from '../rpc/echo.ts';
import { entriesOf, tuning, untilHealthy } from './support.ts';

const yes = () => true;
const patient = { timeoutMs: 30_000 };
/** `RECOVER_SEEDS=200` tries more. */
const seeds = Array.from({ length: Number(process.env.RECOVER_SEEDS ?? 3) }, (_, index) => index + 1);

async function loaded(nodes: number, seed: number) {
  const mesh = await simulate({ nodes, seed, tuning });
  const client = await mesh.client();
  await mesh.run(client.store('users').putMany(rows(0, 60)));
  await mesh.run(client.ordered('news').putMany(rows(0, 100)));
  await mesh.runFor(2000);
  return { mesh, client };
}

test('the last of three nodes, still waiting to start, brings back all that it holds', async () => {
  const { mesh, client } = await loaded(3, 1);
  const users = client.store('users');
  await mesh.run(users.put('brief', 1, { ttlMs: 60_000 }));
  const file = await mesh.run(client.files.add(Buffer.from('kept')));
  // Acknowledged by the two that are about to go, so the third cannot know how far the counters got.
  mesh.isolate(0);
  await mesh.runFor(4000);
  const lost = await mesh.run(users.put('late', 1));
  const owner = await mesh.run(client.lookup('late'));
  for (const index of [0, 1, 2]) mesh.crash(index);
  mesh.heal();
  const starting = mesh.reboot(0);
  await mesh.runFor(3000);

  const operator = await mesh.client();
  expect(await mesh.run(recover(operator, () => false, patient))).toMatchObject({ outcome: 'declined' });
  expect((await mesh.run(operator.status())).unavailable).toBeGreaterThan(0);
  const report = await mesh.run(recover(operator, yes, patient));
  expect(report).toMatchObject({ outcome: 'recovered', lostRanges: [], lostFiles: [], missing: [{}, {}] });
  await mesh.run(starting);

  expect(await mesh.run(entriesOf(users))).toEqual(new Map([...rows(0, 60), ['brief', 1]]));
  expect([...(await mesh.run(entriesOf(client.ordered('news'))))]).toEqual(rows(0, 100));
  expect(Buffer.concat(await mesh.run(all(client.files.read(file.id)))).toString()).toBe('kept');
  expect((await mesh.run(users.put('late', 2))).version).toBeGreaterThan(lost.version);
  expect((await mesh.run(client.lookup('late'))).fence).toBeGreaterThan(owner.fence);
  expect(await mesh.run(recover(operator, yes, patient))).toMatchObject({ outcome: 'unneeded' });

  await mesh.restart(1, { wiped: true });
  await mesh.restart(2, { wiped: true });
  await untilHealthy(mesh, client, 3);
  await mesh.runFor({ seconds: 60 });
  expect(await mesh.run(users.get('brief'))).toBeUndefined();
});

test('a write that the survivor stored, and never heard was committed, is kept', async () => {
  const mesh = await simulate({ nodes: 3, seed: 2, tuning });
  const client = await mesh.client();
  await mesh.run(client.store('users').put('ada', 'old'));
  const { owner } = await mesh.run(client.lookup('ada'));
  const [survivor, other] = [0, 1, 2].filter((index) => mesh.node(index).id !== owner.id);
  mesh.crash(other);
  await mesh.run(client.store('users').put('ada', 'acknowledged'));
  mesh.crash(owner);
  expect([...mesh.node(survivor).shards.host.held].some(({ raft }) => raft.commit < raft.log.lastIndex)).toBe(true);
  await mesh.run(recover(client, yes, patient));
  expect(await mesh.run(client.store('users').get('ada'))).toBe('acknowledged');
});

test('it changes nothing while the others answer, or if they return while it asks', async () => {
  const mesh = await simulate({ nodes: 3, seed: 3, tuning });
  const client = await mesh.client();
  mesh.crash(2);
  expect(await mesh.run(recover(client, yes, patient))).toMatchObject({ outcome: 'unneeded' });
  mesh.crash(1);
  const returnFirst = () => Promise.all([mesh.reboot(1), mesh.reboot(2)]).then(yes);
  await expect(mesh.run(recover(client, returnFirst, patient))).rejects.toMatchObject({ code: 'CONFLICT' });
  await untilHealthy(mesh, client, 3);
});

test('two lost nodes that return together stop, and do not start again even on their own', async () => {
  const { mesh, client } = await loaded(3, 4);
  mesh.crash(1);
  mesh.crash(2);
  await mesh.run(recover(client, yes, patient));
  // It hands the news on, and can tell them so when the survivor is away.
  await mesh.add();
  const refused = { reason: { code: 'UNAUTHORIZED', message: expect.stringContaining('recovered without') } };
  const returnBoth = () => mesh.run(Promise.allSettled([mesh.reboot(1), mesh.reboot(2)]));
  mesh.crash(0);
  expect(await returnBoth()).toMatchObject([refused, refused]);
  mesh.isolate(1, 2);
  expect(await returnBoth()).toMatchObject([refused, refused]);
});

test('nodes that were only cut off stop when they reach the survivor again', async () => {
  const { mesh } = await loaded(3, 5);
  const client = await mesh.client({ seeds: () => [mesh.node(0).address] }, mesh.world.machine('10.9.9.9'));
  mesh.world.partition([mesh.machine(0).host, '10.9.9.9'], [mesh.machine(1).host, mesh.machine(2).host]);
  await mesh.runFor(10_000);
  await mesh.run(recover(client, yes, patient));
  await mesh.run(client.store('users').put('ada', 'new'));
  mesh.heal();
  const causes = await mesh.run(Promise.all([mesh.node(1).closed, mesh.node(2).closed]), 15_000);
  expect(causes).toMatchObject([{ code: 'UNAUTHORIZED' }, { code: 'UNAUTHORIZED' }]);
  expect(await mesh.run(client.store('users').get('ada'))).toBe('new');
});

test('a node that an earlier recovery left out is not taken for a survivor of the next', async () => {
  const { mesh, client } = await loaded(3, 8);
  mesh.crash(1);
  mesh.crash(2);
  await mesh.run(recover(client, yes, patient));
  await mesh.add();
  mesh.isolate(1);
  mesh.reboot(1).catch(() => {});
  mesh.crash(0);
  await mesh.runFor(5000);
  const operator = await mesh.client();
  await mesh.run(operator.rpc.meet(mesh.node(1).address));
  await expect(mesh.run(recover(operator, yes, patient))).rejects.toThrow('an earlier recovery went on without it');
});

test('what a recovery asks and hears may be larger than a frame', async () => {
  const { a, b, outcome } = await servers();
  const reverse = largeMethod(930, 'test.reverse', bytes, bytes);
  handleLarge(b.runtime.tasks, b.rpc, reverse, async (body) => body.toReversed());
  const large = Buffer.alloc(limits.maxFrameBytes + 1, 'some text');
  const answer = await outcome(callLarge(a, b.self, reverse, large, 3000));
  expect(large.reverse().equals(answer)).toBe(true);
});

test.each(seeds)('most of a busy mesh is lost, and recover is interrupted (seed %i)', async (seed) => {
  const { mesh, client } = await loaded(6, seed);
  const { random } = mesh.world;
  const below = (limit: number) => Math.floor(random.fraction() * limit);
  const files = await mesh.run(
    Promise.all([1, 1, 2, 3, 3].map((copies, at) => client.files.add(Buffer.from(`file ${at}`), { copies }))),
  );
  const holders = await mesh.run(Promise.all(files.map(async ({ id }) => (await client.files.stat(id)).holders)));
  const order = [0, 1, 2, 3, 4, 5].map((index) => [random.fraction(), index]).sort();
  const left = order.slice(0, 1 + below(3)).map(([, index]) => index);
  const isLeft = ({ id }) => left.some((index) => mesh.node(index).id === id);

  // Buckets split and retire up to the last moment, and a survivor may have fallen behind.
  if (seed % 2 === 0) mesh.isolate(left[0]);
  const news = client.ordered('news');
  const busy = Promise.allSettled([news.putMany(rows(100, 200)), news.deleteMany(rows(20, 60).map(([key]) => key))]);
  await mesh.runFor(below(seed % 3 === 0 ? 4000 : 700));
  for (const [, index] of order.slice(left.length)) mesh.crash(index);
  mesh.heal();
  await mesh.run(busy, 120_000);
  // The last words of the lost nodes may still be on their way, and may take a replica from a survivor.
  await mesh.runFor(100);

  const hosts = () => left.map((index) => mesh.node(index).shards.host);
  const held = new Set();
  for (const { state } of hosts().flatMap((host) => [...host.held])) {
    const pages = await mesh.run(all(state.volume.pages(state)));
    for (const [key] of pages.flat()) held.add(key.replace(/^users\0.{13}/, 'users\0'));
  }
  const violations = [];
  const safety = new Safety(hosts, (what) => violations.push(what));
  for (const host of hosts()) safety.watch(host);

  // The first run dies after a random number of its changes.
  const hasty = await mesh.client();
  const call = hasty.rpc.call.bind(hasty.rpc);
  let changes = below(20);
  hasty.rpc.call = (to, method, ...rest) =>
    /enterEra|applyTail|reform/.test(method.name) && changes-- <= 0
      ? Promise.reject(new Error('Interrupted'))
      : call(to, method, ...rest);
  const interrupted = recover(hasty, yes, patient).catch(({ message }) => expect(message).toBe('Interrupted'));
  await mesh.run(interrupted, 120_000);
  const operator = await mesh.client();
  const report = await mesh.run(recover(operator, yes, patient), 120_000);

  for (const [name, store, kept] of [
    ['users', operator.store('users'), rows(0, 60)],
    ['news', operator.ordered('news'), [...rows(0, 20), ...rows(60, 100)]],
  ]) {
    const found = await mesh.run(entriesOf(store));
    for (const [key, value] of kept) expect(found.get(key), key).toBe(held.has(`${name}\0${key}`) ? value : undefined);
  }
  for (const [at, { id }] of files.entries()) {
    const isListed = await mesh.run(operator.files.stat(id));
    if (holders[at].some(isLeft)) expect(`${await mesh.run(all(operator.files.read(id)))}`).toBe(`file ${at}`);
    else if (isListed && report.outcome === 'recovered') expect(report.lostFiles).toContain(id);
  }

  while (left.length < 3) {
    await mesh.add();
    left.push(mesh.size - 1);
  }
  await mesh.run(operator.ordered('news').putMany(rows(0, 200)));
  await mesh.run(operator.store('users').putMany(rows(0, 60)));
  await untilHealthy(mesh, operator, 3);
  expect([...(await mesh.run(entriesOf(operator.ordered('news'))))]).toEqual(rows(0, 200));
  expect(await mesh.run(entriesOf(client.store('users')))).toEqual(new Map(rows(0, 60)));
  safety.check();
  expect([...violations, await mesh.run(differingData(hosts()))].filter(Boolean)).toEqual([]);
});

test('ranges with no copy left are reported, and start empty', async () => {
  const { mesh, client } = await loaded(6, 7);
  for (const index of [1, 2, 3, 4, 5]) mesh.crash(index);
  const { lostRanges } = await mesh.run(recover(client, yes, patient));
  const { keyShare } = (await mesh.run(client.status())).members[0];
  expect(keyShare).toBeCloseTo(1);
  expect(unserved(coverageOf([mesh.node(0).shards.host]))).toBeUndefined();
  const [hashed, ...stretches] = lostRanges;
  expect(hashed.share).toBeGreaterThan(0.2);
  expect(stretches.length).toBeGreaterThan(0);
  const isLost = (key) => stretches.some(({ gte, lt }) => key >= gte && (lt === undefined || key < lt));
  expect([...(await mesh.run(entriesOf(client.ordered('news'))))]).toEqual(
    rows(0, 100).filter(([key]) => !isLost(key)),
  );
});
