import { expect, test } from 'vitest';
import { memoryOf } from '../../src/records/shard/machine.ts';
import { simulate } from '../../src/sim/mesh.ts';

const tuning = { initialShards: 4, shardsPerNode: 1 };

function gather(stream) {
  const seen = [];
  const ended = (async () => {
    for await (const item of stream) seen.push(item);
  })();
  return { seen, ended };
}

test('a watch sees its own keys change, expiry included, and nothing from before', async () => {
  const mesh = await simulate({ nodes: 3, seed: 1, tuning });
  const store = mesh.node(0).store('rooms');
  const watcher = (await mesh.client()).store('rooms');
  await mesh.run(store.put('a/old', 0));
  const byPrefix = gather(await mesh.run(watcher.watch({ prefix: 'a/' })));
  const byKey = gather(await mesh.run(watcher.watch({ key: 'é' })));
  const { version } = await mesh.run(store.put('a/1', { n: 1 }));
  await mesh.run(async () => {
    await store.put('b/1', 1);
    await mesh.node(0).store('other').put('a/1', 1);
    await store.delete('a/1');
    await store.delete('a/never');
    await store.put('é', 1, { ttlMs: 500 });
    await store.put('éé', 1);
  });
  await mesh.runFor({ seconds: 1 });
  expect(byPrefix.seen).toMatchObject([
    { type: 'put', key: 'a/1', value: { n: 1 }, version },
    { type: 'delete', key: 'a/1' },
  ]);
  expect(byKey.seen).toMatchObject([
    { type: 'put', key: 'é' },
    { type: 'delete', key: 'é' },
  ]);
});

test('D6: a watcher misses nothing through splits, moves and failovers', async () => {
  const mesh = await simulate({ nodes: 4, seed: 2, tuning: { ...tuning, splitBytes: 4000 } });
  const store = (await mesh.client()).store('counts');
  const keys = Array.from({ length: 40 }, (_, index) => `key-${index}`);
  const { seen } = gather(await mesh.run((await mesh.client()).store('counts').watch()));
  let rounds = 0;
  let isWriting = true;
  const writing = (async () => {
    for (; isWriting; rounds++) {
      await Promise.all([...keys.map((key) => store.increment(key)), store.put(`filler-${rounds}`, 'x'.repeat(300))]);
      await new Promise((resolve) => mesh.world.clock.after(100, resolve));
    }
  })();
  await mesh.runFor({ seconds: 2 });
  mesh.crash(0);
  await mesh.runFor({ seconds: 4 });
  await mesh.restart(0);
  await mesh.add();
  await mesh.run(mesh.node(1).drain());
  await mesh.runFor({ seconds: 3 });
  await mesh.run(mesh.node(2).close());
  await mesh.runFor({ seconds: 3 });
  isWriting = false;
  await mesh.run(writing);
  await mesh.runFor(500);

  expect((await mesh.run(mesh.node(3).status())).shards).toBeGreaterThan(8);
  const expected = Array.from({ length: rounds }, (_, index) => index + 1);
  for (const key of keys)
    expect(seen.filter((change) => change.key === key).map(({ value }) => value)).toEqual(expected);
});

test('D6: a watcher that falls too far behind is told so', async () => {
  const mesh = await simulate({ nodes: 3, seed: 3, tuning });
  const store = mesh.node(0).store('counts');
  const stream = await mesh.run(store.watch({ key: 'key' }));
  for (let write = 0; write < 3; write++) await mesh.run(store.increment('key'));
  await mesh.runFor({ minutes: 3 });
  const { seen, ended } = gather(stream);
  await expect(mesh.run(ended)).rejects.toMatchObject({ code: 'WATCH_GAP' });
  expect(seen.map(({ value }) => value)).toEqual([1]);
});

test('a quiet watch lasts for as long as it is wanted', async () => {
  const mesh = await simulate({ nodes: 3, seed: 4, tuning });
  const store = (await mesh.client()).store('counts');
  const { seen } = gather(await mesh.run(store.watch({ key: 'key' })));
  await mesh.runFor({ minutes: 5 });
  mesh.crash((await mesh.run(mesh.node(0).lookup('key'))).owner);
  await mesh.run(store.put('key', 1));
  await mesh.runFor(500);
  expect(seen).toMatchObject([{ value: 1 }]);
});

test('initial entries come first, and no older change follows one', async () => {
  const mesh = await simulate({ nodes: 3, seed: 5, tuning });
  const store = mesh.node(0).store('counts');
  await mesh.run(
    store.putMany([
      ['still', 7],
      ['busy', 0],
    ]),
  );
  const stream = await mesh.run(store.watch({ initial: true }));
  for (let write = 0; write < 3; write++) await mesh.run(store.increment('busy'));
  const { seen } = gather(stream);
  await mesh.runFor(100);
  await mesh.run(store.increment('busy'));
  await mesh.runFor(100);
  expect(seen.map(({ key, value }) => `${key}=${value}`).sort()).toEqual(['busy=3', 'busy=4', 'still=7']);
});

test('a watch ends when it is closed, when its node is, or with the reason of its signal', async () => {
  const mesh = await simulate({ nodes: 3, seed: 6, tuning });
  const client = await mesh.client();
  const controller = new AbortController();
  const streams = await mesh.run(
    Promise.all([{}, {}, { signal: controller.signal }].map((options) => client.store('s').watch(options))),
  );
  const [closed, left, aborted] = streams.map(gather);
  await mesh.runFor(10);
  await streams[0].close();
  await closed.ended;
  controller.abort(new Error('Enough'));
  await expect(aborted.ended).rejects.toThrow('Enough');
  const before = mesh.world.now;
  await mesh.run(Promise.all([client.close(), left.ended]));
  expect(mesh.world.now - before).toBeLessThan(100);
});

test("subscribers get each sender's broadcasts once and in order, through the loss of the topic's owner", async () => {
  const mesh = await simulate({ nodes: 5, seed: 7, tuning });
  const clients = [await mesh.client(), await mesh.client()];
  await mesh.run(clients[0].broadcast('lobby', 'before'));
  const listeners = await mesh.run(Promise.all(clients.map(async (client) => gather(await client.subscribe('lobby')))));
  const { owner } = await mesh.run(clients[0].lookup('lobby'));
  const sent = [];
  for (let number = 0; number < 300; number++) {
    for (const [sender, client] of clients.entries()) sent.push(client.broadcast('lobby', { sender, number }));
    if (number === 100) mesh.crash(owner);
    await mesh.runFor(0.3);
  }
  await mesh.run(Promise.all(sent));
  await mesh.runFor(500);
  for (const { seen } of listeners) {
    expect(seen).toHaveLength(600);
    for (const sender of [0, 1]) {
      expect(seen.filter((one) => one.sender === sender).map(({ number }) => number)).toEqual([...Array(300).keys()]);
    }
  }
});

test('a watch on a quiet key lasts through the splits of a busy store', async () => {
  const mesh = await simulate({ nodes: 1, seed: 8, tuning: { initialShards: 1, shardsPerNode: 0, splitBytes: 4e6 } });
  const store = (await mesh.client()).store('rows');
  const keys = ['a', 'b', 'c', 'd'];
  const watches = await mesh.run(Promise.all(keys.map(async (key) => gather(await store.watch({ key })))));
  for (let row = 0; row < 500; row++) await mesh.run(store.put(`row-${row}`, new Uint8Array(10_000)));
  await mesh.runFor({ seconds: 10 });
  expect((await mesh.run(mesh.node(0).status())).shards).toBe(2);
  await mesh.run(store.putMany(keys.map((key) => [key, 1])));
  await mesh.runFor(100);
  expect(watches.map(({ seen }) => seen.length)).toEqual([1, 1, 1, 1]);
});

test('closed watches leave no request waiting, and feeds keep no network buffers', async () => {
  const mesh = await simulate({ nodes: 1, seed: 9, tuning });
  const client = await mesh.client();
  await (await mesh.run(client.store('rows').watch())).close();
  await mesh.runFor(100);
  expect(client.rpc.pool.all().filter(({ isBusy }) => isBusy)).toEqual([]);

  await mesh.run(client.store('rows').put('key', 1));
  const feeds = [...mesh.node(0).shards.host.held].flatMap(({ state }) => [...memoryOf(state).feeds.values()]);
  expect(feeds.flatMap((feed) => [...feed.after(0)]).map(({ value }) => value.buffer.byteLength)).toEqual([1]);
});

test('each broadcast keeps its own time limit and signal, whatever it travels with', async () => {
  const mesh = await simulate({ nodes: 3, seed: 10, tuning });
  const client = await mesh.client();
  const { seen } = gather(await mesh.run(client.subscribe('lobby')));
  for (const index of [0, 1, 2]) mesh.pause(index);
  const controller = new AbortController();
  const outcomes = {};
  const send = (name, options) =>
    client.broadcast('lobby', name, options).then(
      () => Object.assign(outcomes, { [name]: 'sent' }),
      (error) => Object.assign(outcomes, { [name]: error.code ?? error }),
    );
  const sent = [
    send('first', { timeoutMs: 400 }),
    send('hasty', { timeoutMs: 100 }),
    send('aborted', { signal: controller.signal }),
    send('brief', { timeoutMs: 600 }),
    send('patient'),
  ];
  controller.abort('enough');
  await mesh.runFor(200);
  expect(outcomes).toEqual({ hasty: 'UNAVAILABLE', aborted: 'enough' });
  await mesh.runFor(700);
  for (const index of [0, 1, 2]) mesh.resume(index);
  await mesh.run(Promise.all(sent));
  await mesh.runFor(100);
  expect(outcomes).toMatchObject({ first: 'OUTCOME_UNKNOWN', brief: 'OUTCOME_UNKNOWN', patient: 'sent' });
  expect(seen).toEqual(['first', 'brief', 'patient']);
});

test('initial entries wait out an outage, and closing the watch ends that wait', async () => {
  const mesh = await simulate({ nodes: 1, seed: 11, tuning });
  const store = (await mesh.client()).store('rows');
  await mesh.run(store.put('key', 1));
  const streams = await mesh.run(Promise.all([0, 1].map(() => store.watch({ initial: true, timeoutMs: 500 }))));
  mesh.pause(0);
  const [patient, closed] = streams.map(gather);
  await mesh.runFor({ seconds: 15 });
  await Promise.all([streams[1].close(), closed.ended]);
  mesh.resume(0);
  await mesh.runFor({ seconds: 5 });
  expect([patient.seen, closed.seen]).toMatchObject([[{ key: 'key', value: 1 }], []]);
});

test('a watch whose feed lapses as the clocks jump says so at the next change', async () => {
  const mesh = await simulate({ nodes: 1, seed: 1, tuning });
  const users = mesh.node(0).store('users');
  const changes = await mesh.run(users.watch({ key: 'ada' }));
  const ending = changes.next().catch((error) => error.code);
  await mesh.runFor(100);
  mesh.machine(0).jumpWallClock(600_000);
  await mesh.runFor(500);
  await mesh.run(users.put('ada', 1));
  expect(await mesh.run(ending, 1000)).toBe('WATCH_GAP');
});

test('a watch whose existing entries take minutes to consume still gets every change after them', async () => {
  const mesh = await simulate({ nodes: 1, seed: 1, tuning });
  const store = mesh.node(0).store('rooms');
  await mesh.run(store.put('a', 0));
  const stream = await mesh.run(store.watch({ initial: true }));
  expect((await mesh.run(stream.next())).value).toMatchObject({ key: 'a', value: 0 });
  for (const minute of [1, 2, 3, 4]) {
    await mesh.run(store.put('a', minute));
    await mesh.runFor({ minutes: 1 });
  }
  const { seen } = gather(stream);
  await mesh.run(store.put('a', 5));
  await mesh.runFor(100);
  expect(seen.map(({ value }) => value)).toEqual([1, 2, 3, 4, 5]);
});

test('a watch that begins just before its client closes ends quietly, and holds nothing up', async () => {
  const mesh = await simulate({ nodes: 1, seed: 1, tuning });
  const client = await mesh.client();
  await mesh.run(client.store('other').put('a', 1));
  const watching = client.store('other').watch();
  await mesh.run(client.close(), 1000);
  await mesh.run(gather(await watching).ended);
});
