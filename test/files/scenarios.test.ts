import { expect, test } from 'vitest';
import { chunkBytes } from '../../src/files/manifest.ts';
import { bytesOf, fileMesh, same } from './mesh.ts';

/** Gives how much each node sent while `work` ran. */
async function sentDuring(mesh, work) {
  const before = mesh.indexes().map((at) => mesh.machine(at).sent.bytes);
  await work();
  return before.map((bytes, at) => mesh.machine(at).sent.bytes - bytes);
}

test('F1: when a holder freezes mid-transfer, the fetch goes on from another within 2 s', async () => {
  const mesh = await fileMesh({ latencyMs: 5 });
  const bytes = bytesOf(40);
  const { id } = await mesh.addFile(mesh.node(0), bytes, { copies: 2 });
  const { client, files } = await mesh.clientWithDisk();
  const times = [];
  const onProgress = (done) => {
    times.push(mesh.world.now);
    if (done === 3 * chunkBytes) mesh.pause(0);
  };
  await mesh.run(client.files.fetch(id, '/out', { onProgress }));
  same(files.bytesAt('/out'), bytes);
  const longestGap = Math.max(...times.slice(1).map((at, index) => at - times[index]));
  expect(longestGap).toBeGreaterThan(500);
  expect(longestGap).toBeLessThan(2000);
});

test("F2: the bytes come from the caller's own zone, even when that is not the nearest", async () => {
  const latencyMs = (from, to) => ([from, to].some((host) => /^10\.0\.0\.[36]$/.test(host)) ? 10 : 1);
  const mesh = await fileMesh({ nodes: 6, zones: ['a', 'b', 'c'], latencyMs });
  const bytes = bytesOf(30);
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  expect(
    mesh
      .pinned(id)
      .map((at) => at % 3)
      .sort(),
  ).toEqual([0, 1, 2]);
  const { client } = await mesh.clientWithDisk({ zone: 'c' });
  const neighbour = mesh.node([2, 5].find((at) => !mesh.pinned(id).includes(at)));
  for (const caller of [client, neighbour]) {
    const sent = await sentDuring(mesh, async () => same(await mesh.readFile(caller, id), bytes));
    expect(sent[0] + sent[1] + sent[3] + sent[4]).toBeLessThan(0.05 * bytes.length);
  }
});

test('without zones, near holders share the work and a far one is spared', async () => {
  const mesh = await fileMesh({
    nodes: 3,
    latencyMs: (from, to) => (from === '10.0.0.3' || to === '10.0.0.3' ? 60 : 1),
  });
  const bytes = bytesOf(30);
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  const { client } = await mesh.clientWithDisk();
  const sent = await sentDuring(mesh, () => mesh.readFile(client, id));
  expect(Math.min(sent[0], sent[1])).toBeGreaterThan(0.25 * bytes.length);
  expect(sent[2]).toBeLessThan(0.05 * bytes.length);
});

test('F3: an interrupted fetch leaves no partial file at the path, and the next one resumes', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  const bytes = bytesOf(40);
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  const { client, machine, files } = await mesh.clientWithDisk();
  await mesh.run(
    new Promise((crashed) => {
      client.files.fetch(id, '/out', { onProgress: (done) => done === 20 * chunkBytes && crashed(machine.crash()) });
    }),
  );
  const [partial, ...others] = files.files.keys();
  expect([partial === '/out', others]).toEqual([false, []]);
  files.damage(partial, 7);
  const again = await mesh.client({}, machine);
  const sent = await sentDuring(mesh, () => mesh.run(again.files.fetch(id, '/out')));
  expect(sent[0] + sent[1] + sent[2]).toBeLessThan(22 * chunkBytes);
  machine.crash({ powerCut: true });
  same(files.bytesAt('/out'), bytes);
  expect([...files.files.keys()]).toEqual(['/out']);
});

test('F4: when twenty nodes fetch a new file at once, its only holder sends at most three times its size', async () => {
  const mesh = await fileMesh({ nodes: 21, jitterMs: 2, tuning: { initialShards: 8, shardsPerNode: 0 } });
  const bytes = bytesOf(12);
  const { id } = await mesh.addFile(mesh.node(0), bytes, { copies: 1 });
  const others = mesh.indexes().slice(1);
  const sent = await sentDuring(mesh, () =>
    mesh.run(Promise.all(others.map((at) => mesh.node(at).files.fetch(id, '/out')))),
  );
  for (const at of others) same(mesh.disk(at).bytesAt('/out'), bytes);
  expect(Math.max(...sent)).toBeLessThanOrEqual(3 * bytes.length);
});

test('a fetch through a node leaves a copy there, which serves others once the holder is gone', async () => {
  const mesh = await fileMesh({});
  const bytes = bytesOf(3);
  const { id } = await mesh.addFile(mesh.node(0), bytes, { copies: 1 });
  const { client } = await mesh.clientWithDisk();
  same(await mesh.readFile(client, id, { through: mesh.node(3) }), bytes);
  expect(mesh.having(id, '.cached')).toEqual([3]);
  mesh.crash(0);
  same(await mesh.readFile(client, id, { through: mesh.node(0) }), bytes);
});
