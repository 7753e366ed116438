// Real processes, killed with SIGKILL.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { reservedAddresses } from '../support/addresses.ts';
import { eventually, startClient, statusBecomes } from '../support/in-process.ts';
import { Sandbox } from '../support/processes.ts';

function sandbox() {
  const box = new Sandbox();
  onTestFinished(() => box.close());
  return box;
}

/** Writes new keys until stopped, and keeps those that were acknowledged. */
function startWriting(store, acknowledged, pauseMs) {
  const stopping = new AbortController();
  const { signal } = stopping;
  const failures = [];
  const writer = async (_, lane) => {
    for (const first = acknowledged.length; !signal.aborted; ) {
      const key = `${first}/${lane}/${acknowledged.length}`;
      await store.put(key, key, { signal }).then(
        () => acknowledged.push(key),
        (error) => signal.aborted || failures.push(error),
      );
      await setTimeout(pauseMs);
    }
  };
  const writers = Promise.all(Array.from({ length: 8 }, writer));
  return async () => {
    stopping.abort();
    await writers;
    return failures;
  };
}

test('five processes lose no acknowledged write when all are killed at once, nor when three are lost in turn', async () => {
  const box = sandbox();
  const nodes = await box.serve(5);
  const client = await startClient({ secret: box.secret, seeds: box.seeds });
  const store = client.store('rows');
  const acknowledged = [];

  const stopBurst = startWriting(store, acknowledged, 0);
  await eventually(() => expect(acknowledged.length).toBeGreaterThan(500));
  await Promise.all(nodes.map((node) => node.kill()));
  await stopBurst();
  await Promise.all(nodes.map((node) => node.restart()));
  expect(await store.getMany(acknowledged)).toEqual(acknowledged);

  const stopTrickle = startWriting(store, acknowledged, 200);
  for (const alive of [5, 4, 3]) {
    await statusBecomes(client, { nodes: alive, underReplicated: 0, survivesCrash: true });
    await nodes[alive - 1].kill();
  }
  await statusBecomes(client, { nodes: 2, unavailable: 0, survivesCrash: false });
  expect(await stopTrickle()).toEqual([]);
  expect(await store.getMany(acknowledged)).toEqual(acknowledged);
});

test('three processes that all restart on new ports are the same members, with the same data', async () => {
  const box = sandbox();
  const nodes = await box.serve(3);
  await (await startClient({ secret: box.secret, seeds: box.seeds })).store('rows').put('key', 1);
  const seeds = await reservedAddresses(3);
  await Promise.all(nodes.map((node) => node.kill()));
  for (const [at, { dataDir }] of nodes.entries()) {
    box.start(['serve', '--listen', seeds[at], '--seeds', seeds.join(), '--data-dir', dataDir]);
  }
  const client = await startClient({ secret: box.secret, seeds, timeoutMs: 60_000 });
  expect(await client.store('rows').get('key', { timeoutMs: 60_000 })).toBe(1);
  const members = nodes.map(({ id }, at) => ({
    id,
    address: seeds[at],
    state: 'alive',
    specialization: expect.any(Object),
  }));
  await eventually(async () => expect(new Set(await client.members())).toEqual(new Set(members)));
});

test('a process that a file watcher kills again and again, also while it starts, loses nothing', async () => {
  const box = sandbox();
  const [node] = await box.serve(1);
  const { id, address, dataDir } = node;
  const store = (await startClient({ secret: box.secret, seeds: [address] })).store('rows');
  for (let edits = 1; edits <= 4; edits++) {
    expect(await store.increment('edits')).toBe(edits);
    await node.kill();
    const watcher = watch(join(dataDir, 'db'));
    const interrupted = box.start(['serve', '--listen', address, '--data-dir', dataDir]);
    for (let changes = 0; changes < 2 * edits; changes++)
      await Promise.race([once(watcher, 'change'), interrupted.printed(/serving/)]);
    await interrupted.kill();
    watcher.close();
    expect((await node.restart()).id).toBe(id);
  }
  expect(await store.get('edits')).toBe(4);
});

test('four cluster workers that are reloaded one by one, and then killed, stay one mesh and lose nothing', async () => {
  const box = sandbox();
  const script = `
    import cluster from 'node:cluster';
    import { once } from 'node:events';
    import { createNode } from '${new URL('../../dist/index.js', import.meta.url)}';
    if (cluster.isWorker) {
      const node = await createNode({ local: true, secret: '${box.secret}', seeds: [] });
      const store = node.store('workers');
      await store.put(String(cluster.worker.id), true);
      process.on('message', async (keys) => {
        if (keys) process.send(await store.getMany(keys));
        else node.close().then(() => process.disconnect());
      });
      process.send('ready');
    } else {
      const fork = async (worker = cluster.fork()) => (await once(worker, 'message')) && worker;
      const workers = await Promise.all([fork(), fork(), fork(), fork()]);
      for (const [at, old] of [...workers].entries()) {
        workers[at] = await fork();
        old.send(null);
        await once(old, 'exit');
      }
      await Promise.all(workers.map((worker) => worker.process.kill('SIGKILL') && once(worker, 'exit')));
      const [last] = await Promise.all([fork(), fork(), fork(), fork()]);
      last.send(Array.from({ length: 12 }, (_, index) => String(index + 1)));
      console.log((await once(last, 'message'))[0].join());
      process.exit();
    }`;
  writeFileSync(join(box.folder, 'app.mjs'), script);
  const printed = await promisify(execFile)(process.execPath, ['app.mjs'], { cwd: box.folder, timeout: 100_000 });
  expect(printed).toEqual({ stdout: `${Array(12).fill(true)}\n`, stderr: '' });
});
