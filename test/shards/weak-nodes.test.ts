import { expect, test } from 'vitest';
import { simulate } from '../../src/sim/mesh.ts';

const tuning = { initialShards: 16 };
const rows = (value) => Array.from({ length: 100 }, (_, index) => [`key-${index}`, value]);

test('a node whose disk hangs counts as no copy, and loses its leaderships', async () => {
  const mesh = await simulate({ nodes: 3, seed: 1, tuning });
  const store = mesh.node(0).store('rows');
  await mesh.run(store.putMany(rows(0)));
  mesh.machine(2).disk.writeLatencyMs = 3_600_000;
  await mesh.run(store.putMany(rows(1)));
  await mesh.runFor({ seconds: 10 });

  const status = await mesh.run(mesh.node(0).status());
  expect(status).toMatchObject({ unavailable: 0, survivesCrash: false });
  expect(status.underReplicated).toBeGreaterThan(0);
  expect(mesh.node(2).shards.host.led().length).toBeLessThan(3);
});

test('shards elect new leaders although every fsync takes 400 ms', async () => {
  const mesh = await simulate({ nodes: 3, seed: 2, tuning });
  for (const index of [0, 1, 2]) mesh.machine(index).disk.writeLatencyMs = 400;
  mesh.crash(2);
  await mesh.runFor({ seconds: 30 });
  expect(await mesh.run(mesh.node(0).status())).toMatchObject({ unavailable: 0 });
});

test('a drain that starts just after a crash leaves the two living copies in place', async () => {
  const mesh = await simulate({ nodes: 3, seed: 3, tuning });
  const store = mesh.node(0).store('rows');
  await mesh.runFor({ seconds: 1 });
  mesh.crash(2);
  await mesh.runFor(450);
  await expect(mesh.run(mesh.node(1).drain({ timeoutMs: 3000 }))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect(await mesh.run(store.putMany(rows(1)))).toHaveLength(100);
});

test('aborting one of two drains lets the other finish', async () => {
  const mesh = await simulate({ nodes: 4, seed: 4, tuning });
  const controller = new AbortController();
  const aborted = mesh.node(0).drain({ signal: controller.signal });
  const kept = mesh.node(0).drain();
  controller.abort(new Error('Changed my mind'));
  await expect(mesh.run(aborted)).rejects.toThrow('Changed my mind');
  await mesh.run(kept);
  expect(mesh.node(0).shards.host.held.size).toBe(0);
});

test('a signal that is not one is refused before anything starts', async () => {
  const mesh = await simulate({ nodes: 1, seed: 5, tuning });
  const put = mesh.node(0).store('rows').put('key', 1, { signal: new AbortController() });
  await expect(put).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
  expect(mesh.node(0).router.isIdle).toBe(true);
});

test('a new mesh keeps the leaders that it was founded with', async () => {
  const mesh = await simulate({ nodes: 3, seed: 2, jitterMs: 20 });
  await mesh.runFor(5000);
  const terms = [0, 1, 2].flatMap((index) =>
    mesh
      .node(index)
      .shards.host.led()
      .map(({ raft }) => raft.term),
  );
  expect(terms).toEqual(Array(32).fill(1));
});
