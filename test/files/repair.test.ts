import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { chunkBytes } from '../../src/files/manifest.ts';
import { review } from '../../src/files/messages.ts';
import { bytesOf, fileMesh, same } from './mesh.ts';

const bytes = bytesOf(3.5);
const failure = (mesh, promise) =>
  mesh.run(promise).then(
    () => ({}),
    (error) => error,
  );
const listed = async (mesh, from, id) => {
  const { holders } = await mesh.run(from.files.stat(id));
  return mesh.indexes().filter((at) => holders.some((holder) => holder.id === mesh.node(at).id));
};

test('a file that was added survives a power cut of every node at that instant', async () => {
  const mesh = await fileMesh({});
  const { id } = await mesh.addFile(await mesh.client(), bytes);
  for (const at of mesh.indexes()) mesh.crash(at, { powerCut: true });
  await mesh.run(Promise.all(mesh.indexes().map((at) => mesh.reboot(at, { newAddress: true }))));
  expect(mesh.pinned(id)).toHaveLength(3);
  for (const at of mesh.pinned(id)) same(mesh.disk(at).bytesAt(mesh.pathOn(at, id)).subarray(0, bytes.length), bytes);
  same(await mesh.readFile(await mesh.client(), id), bytes);
});

test('a file survives the loss of all its first holders, one after another, and keeps to three zones', async () => {
  const mesh = await fileMesh({ nodes: 6, zones: ['a', 'b', 'c'] });
  const client = await mesh.client();
  const { id } = await mesh.addFile(client, bytes);
  for (const at of mesh.pinned(id)) {
    mesh.crash(at, { powerCut: true });
    await mesh.until(
      () =>
        mesh
          .pinned(id)
          .map((one) => one % 3)
          .sort(),
      [0, 1, 2],
      20_000,
    );
    await mesh.until(async () => (await mesh.run(client.status())).underReplicated, 0);
  }
  expect(await listed(mesh, client, id)).toEqual(mesh.pinned(id));
  same(await mesh.readFile(client, id), bytes);
});

test('a quick restart moves nothing, and a holder that returns after it was replaced is only a cache', async () => {
  const mesh = await fileMesh({});
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  const first = mesh.pinned(id);
  mesh.crash(0);
  await mesh.runFor(5000);
  await mesh.restart(0);
  await mesh.runFor(15_000);
  expect(mesh.having(id)).toEqual(first);
  mesh.crash(0);
  await mesh.runFor(20_000);
  await mesh.restart(0);
  await mesh.until(() => [mesh.having(id, '.cached'), mesh.pinned(id).length], [[0], 3]);
});

test('every disk can be replaced in turn, waiting each time only for the status', async () => {
  const mesh = await fileMesh({ nodes: 4 });
  const client = await mesh.client();
  const { id } = await mesh.addFile(client, bytes);
  const short = async () => {
    const { underReplicated, underReplicatedFiles } = await mesh.run(client.status());
    return [underReplicated > 0, underReplicatedFiles];
  };
  expect(await short()).toEqual([false, 0]);
  for (const at of mesh.pinned(id)) {
    // While no disk takes a copy, the shards mend and the file does not.
    for (const other of mesh.indexes()) mesh.disk(other).failing = true;
    await mesh.restart(at, { wiped: true });
    await mesh.until(short, [false, 1]);
    for (const other of mesh.indexes()) mesh.disk(other).failing = false;
    await mesh.until(short, [false, 0]);
    expect(mesh.pinned(id)).toHaveLength(3);
  }
  same(await mesh.readFile(client, id), bytes);
});

test('an add starts over when its first holder dies with the only copy', async () => {
  const mesh = await fileMesh({ latencyMs: 5 });
  const client = await mesh.client({ seeds: () => [mesh.node(0).address] });
  const adding = client.files.add(bytes);
  while (mesh.having('').length < 2) await mesh.runFor(1);
  mesh.crash(0, { powerCut: true });
  const { id } = await mesh.run(adding);
  expect(mesh.pinned(id)).toHaveLength(3);
});

test('a holder that comes back with an empty disk is replaced', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  await mesh.restart(1, { wiped: true });
  await mesh.until(() => listed(mesh, mesh.node(0), id), [0, 1, 2]);
  await mesh.until(async () => (await mesh.run(mesh.node(0).files.stat(id))).holders.length, 3);
});

test('copies grow with the mesh, and follow it as it drains back to one node', async () => {
  const mesh = await fileMesh({ nodes: 1 });
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  for (let added = 0; added < 3; added++) await mesh.add();
  await mesh.until(() => mesh.pinned(id).length, 3);
  for (const at of [0, 1, 2]) {
    await mesh.run(mesh.node(at).drain());
    expect(mesh.pinned(id)).toEqual(mesh.indexes().slice(at + 1));
    await mesh.run(mesh.node(at).close());
  }
  expect((await failure(mesh, mesh.node(3).drain())).code).toBe('UNAVAILABLE');
  same(await mesh.readFile(mesh.node(3), id), bytes);
});

test('a memory-only node hands its copy on as it closes', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  const passing = await mesh.add({ memoryOnly: true });
  const { id } = await mesh.addFile(passing, bytes, { copies: 1 });
  expect(mesh.pinned(id)).toEqual([]);
  await mesh.run(passing.close());
  same(await mesh.readFile(mesh.node(0), id), bytes);
});

test('an add goes on through another node when the first one dies', async () => {
  const mesh = await fileMesh({});
  const client = await mesh.client({ seeds: () => [mesh.node(0).address] });
  await mesh.runFor(100);
  const { id } = await mesh.addFile(client, bytes, { onProgress: (done) => done > 0 && mesh.crash(0) });
  expect(mesh.pinned(id)).toHaveLength(3);
  await mesh.restart(0);
  expect(mesh.disk(0).usedBytes).toBe(0);
});

test('remove frees the space everywhere: at once, and on nodes that were down or cut off when they return', async () => {
  const mesh = await fileMesh({ nodes: 7, tuning: { initialShards: 8, shardsPerNode: 1, replicas: 5 } });
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  const [down, cutOff] = mesh.pinned(id);
  const reader = mesh.node(mesh.indexes().find((at) => !mesh.having(id).includes(at)));
  await mesh.readFile(reader, id);
  mesh.crash(down);
  mesh.isolate(cutOff);
  await mesh.runFor(8000);
  expect(await mesh.run(reader.files.remove(id))).toBe(true);
  expect(mesh.having(id)).toEqual([cutOff]);
  mesh.heal();
  await mesh.restart(down);
  await mesh.until(() => mesh.indexes().filter((at) => mesh.disk(at).usedBytes > 0), [], 15_000);
  expect(await mesh.run(reader.files.stat(id))).toBeUndefined();
});

test('a holder that only the remover cannot reach hears of the removal from the others', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  const client = await mesh.client();
  await mesh.runFor(5000);
  const call = client.rpc.call.bind(client.rpc);
  client.rpc.call = (to, method, ...rest) =>
    method === review && to.id === mesh.node(2).id ? new Promise(() => {}) : call(to, method, ...rest);
  await mesh.run(client.files.remove(id));
  await mesh.until(() => mesh.having(id), [], 3000);
});

test('a file that is removed and added again while a holder is away is not harmed by its return', async () => {
  const mesh = await fileMesh({});
  const client = await mesh.client();
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  mesh.pause(0);
  await mesh.run(client.files.remove(id));
  await mesh.addFile(client, bytes);
  mesh.resume(0);
  await mesh.runFor(20_000);
  expect(await listed(mesh, client, id)).toEqual(mesh.pinned(id));
  expect(mesh.pinned(id)).toHaveLength(3);
});

test.each([
  ['a client', true],
  ['the holder itself', false],
])('damage on a disk is never delivered to %s, and the copy is mended', async (_, isClient) => {
  const mesh = await fileMesh({ nodes: 3, latencyMs: (from, to) => ([from, to].includes('10.0.0.1') ? 1 : 40) });
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  const stored = (at) => mesh.disk(at).bytesAt(mesh.pathOn(at, id));
  const whole = stored(0);
  // The third lies beyond the range that is read, and the last in the manifest.
  for (const position of [5, chunkBytes, 3 * chunkBytes, whole.length - 1].slice(0, isClient ? 3 : 4)) {
    mesh.disk(0).damage(mesh.pathOn(0, id), position);
  }
  const reader = isClient ? await mesh.client() : mesh.node(0);
  same(await mesh.readFile(reader, id, { end: 2 * chunkBytes }), bytes.subarray(0, 2 * chunkBytes + 1));
  await mesh.until(() => Buffer.compare(stored(0), whole), 0, 5000);
});

test('copies that are each damaged in another place still give the file; one damaged in all is an error', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  const client = await mesh.client();
  const { id } = await mesh.addFile(client, bytes);
  for (const at of [0, 1, 2]) mesh.disk(at).damage(mesh.pathOn(at, id), at * chunkBytes);
  same(await mesh.readFile(client, id), bytes);
  for (const at of [0, 1, 2]) mesh.disk(at).damage(mesh.pathOn(at, id), 3 * chunkBytes);
  const error = await failure(mesh, client.files.read(id, { timeoutMs: 3000 }).toArray());
  expect(error).toMatchObject({ code: 'UNAVAILABLE', message: expect.stringContaining('undamaged') });
  await mesh.addFile(client, bytes);
  same(await mesh.readFile(client, id), bytes);
});

test('a copy that is deleted behind the back of its node is made again, though nobody reads it', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  const path = mesh.pathOn(1, id);
  const whole = mesh.disk(1).bytesAt(path);
  mesh.disk(1).files.delete(path);
  await mesh.until(() => Buffer.compare(mesh.disk(1).bytesAt(path) ?? Buffer.alloc(0), whole), 0, 80_000);
});

test('damage anywhere in a file that nobody reads is mended within a minute and a second for each chunk', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  const { id } = await mesh.addFile(mesh.node(0), bytesOf(12));
  const stored = (at) => mesh.disk(at).bytesAt(mesh.pathOn(at, id));
  const whole = stored(0);
  for (const at of [0, 1, 2]) mesh.disk(at).damage(mesh.pathOn(at, id), (5 * at + 1) * chunkBytes);
  await mesh.runFor(80_000);
  for (const at of [0, 1, 2]) same(stored(at), whole);
});

test('transfers beyond those that run at once wait their turn, and past the queue they are refused', async () => {
  const mesh = await fileMesh({ nodes: 1 });
  const { files } = mesh.node(0);
  const stop = new AbortController();
  const outcomeOf = (adding) => adding.then(({ size }) => size).catch((error) => error.code ?? error);
  const silent = Array.from({ length: 64 }, () => new PassThrough());
  const running = silent.map((stream) => outcomeOf(files.add(stream)));
  const patient = outcomeOf(files.add(Buffer.from('abc')));
  const hasty = outcomeOf(files.add(Buffer.from('abcd'), { timeoutMs: 500 }));
  const crowd = Array.from({ length: 1023 }, () => outcomeOf(files.add(bytes, { signal: stop.signal })));
  expect(await mesh.run(Promise.all([crowd.pop(), hasty]))).toEqual(['OVERLOADED', 'OVERLOADED']);
  stop.abort('stopped');
  expect(new Set(await mesh.run(Promise.all(crowd)))).toEqual(new Set(['stopped']));
  silent[0].end('x');
  expect(await mesh.run(Promise.all([running[0], patient]))).toEqual([1, 3]);
});

test('a quota evicts the cached copy that was used longest ago, and never a pinned one', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  const small = await mesh.add({ fileQuotaBytes: 3 * chunkBytes });
  const add = async (from, seed, chunks = 1) => (await mesh.addFile(from, bytesOf(chunks, seed), { copies: 1 })).id;
  const own = await add(small, 1);
  const [a, b, c] = [await add(mesh.node(0), 2), await add(mesh.node(0), 3), await add(mesh.node(0), 4)];
  const here = () => [own, a, b, c].filter((id) => mesh.pathOn(3, id));
  for (const id of [a, b, a, c]) await mesh.readFile(small, id);
  expect(here()).toEqual([own, a, c]);
  const large = await add(small, 5, 2.5);
  same(await mesh.readFile(small, large), bytesOf(2.5, 5));
  expect([mesh.pathOn(3, large), here()]).toEqual([undefined, [own, a, c]]);
  await add(small, 6, 2);
  expect(here()).toEqual([own]);
});

test('a full disk is passed over, and when all are full the error says so and no node stops', async () => {
  const mesh = await fileMesh({});
  const { client, files } = await mesh.clientWithDisk();
  mesh.disk(0).failing = true;
  mesh.disk(1).capacityBytes = 1000;
  const { id } = await mesh.addFile(mesh.node(0), bytes);
  expect(mesh.pinned(id)).toEqual([2, 3, 4]);
  same(await mesh.readFile(mesh.node(0), id), bytes);

  mesh.disk(2).failing = true;
  const short = await failure(mesh, client.files.add(bytesOf(1, 1)));
  expect(short).toMatchObject({ code: 'STORAGE', message: expect.stringContaining('2 of 3 copies') });
  for (const at of [3, 4]) mesh.disk(at).failing = true;
  const none = await failure(mesh, client.files.add(bytesOf(1, 2)));
  expect(none).toMatchObject({ code: 'STORAGE', message: expect.stringContaining('No node has room') });

  files.failing = true;
  expect((await failure(mesh, client.files.fetch(id, '/out'))).code).toBe('STORAGE');
  expect(files.bytesAt('/out')).toBeUndefined();
  expect((await mesh.run(client.status())).nodes).toBe(5);
});

test('a stream passes over a node that is nearly full, unless all are', async () => {
  const mesh = await fileMesh({ nodes: 0 });
  const small = await mesh.add({ fileQuotaBytes: 1000 });
  async function* streamOf(bytes) {
    yield bytes;
  }
  expect(await mesh.addFile(small, streamOf(Buffer.alloc(10)), { copies: 1 })).toMatchObject({ size: 10 });
  await mesh.add();
  await mesh.runFor({ seconds: 2 });
  const { id } = await mesh.addFile(small, streamOf(bytesOf(1.5)), { copies: 1 });
  expect(mesh.pinned(id)).toEqual([1]);
});
