import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chunkBytes } from '../../src/files/manifest.ts';
import { bytesOf, fileMesh, same } from './mesh.ts';

const mesh = await fileMesh({});
const { client, files } = await mesh.clientWithDisk();

const failure = (promise) =>
  mesh.run(promise).then(
    () => ({}),
    (error) => error,
  );
const unknown = 'a'.repeat(64);

test('a file has one id however it is given, and that id is the documented hash', async () => {
  const bytes = bytesOf(2.5);
  const progress = [];
  const added = await mesh.addFile(client, bytes, { onProgress: (done, total) => progress.push([done, total]) });
  const sha256 = (data) => createHash('sha256').update(data).digest();
  const chunks = [0, 1, 2].map((at) => sha256(bytes.subarray(at * 2 ** 19, (at + 1) * 2 ** 19)));
  const manifest = Buffer.concat([Buffer.from('weftnet1'), Buffer.from('0000000000140000', 'hex'), ...chunks]);
  expect(added).toEqual({ id: sha256(manifest).toString('hex'), size: bytes.length });
  expect(progress).toEqual(progress.toSorted((a, b) => a[0] - b[0]));
  expect(progress.at(-1)).toEqual([bytes.length, bytes.length]);

  async function* reusingItsBuffer() {
    const buffer = Buffer.alloc(100_000);
    for (let at = 0; at < bytes.length; at += buffer.length) yield buffer.subarray(0, bytes.copy(buffer, 0, at));
  }
  expect(await mesh.addFile(mesh.node(1), reusingItsBuffer())).toEqual(added);
  expect(await mesh.run(client.files.fetch(added.id, '/out'))).toEqual(added);
  same(files.bytesAt('/out'), bytes);
  expect(await mesh.addFile(client, '/out')).toEqual(added);

  const info = await mesh.run(client.files.stat(added.id));
  await mesh.until(() => mesh.pinned(added.id).length, 3);
  expect(info).toMatchObject({ ...added, copies: 3 });
  expect(info.holders.map(({ id }) => id).sort()).toEqual(
    mesh
      .pinned(added.id)
      .map((at) => mesh.node(at).id)
      .sort(),
  );
  expect(await mesh.run(Readable.from(client.files.list()).toArray())).toContainEqual(info);
});

test('a range is what fs.createReadStream would give', async () => {
  const bytes = bytesOf(2.1, 1);
  const { id } = await mesh.addFile(client, bytes);
  const edges = [0, chunkBytes, 2 * chunkBytes, bytes.length].flatMap((at) => [at - 1, at, at + 1]).slice(1);
  const bound = fc.oneof(fc.constantFrom(...edges), fc.nat(bytes.length));
  const property = fc.asyncProperty(bound, bound, fc.nat(5), async (a, b, from) => {
    const [start, end] = [Math.min(a, b), Math.max(a, b)];
    same(await mesh.readFile(from < 5 ? mesh.node(from) : client, id, { start, end }), bytes.subarray(start, end + 1));
  });
  await fc.assert(property, { seed: 6, numRuns: 40 });
  same(await mesh.readFile(client, id, { start: 5 }), bytes.subarray(5));
});

test('an empty file is a file', async () => {
  const { id, size } = await mesh.addFile(client, Readable.from([]));
  expect([size, mesh.pinned(id).length]).toEqual([0, 3]);
  await mesh.run(client.files.fetch(id, '/empty'));
  expect(files.bytesAt('/empty')).toHaveLength(0);
  expect(await mesh.readFile(mesh.node(0), id)).toHaveLength(0);
});

test('an unknown id is NOT_FOUND, and leaves nothing at the path', async () => {
  expect(await mesh.run(client.files.stat(unknown))).toBeUndefined();
  expect(await mesh.run(client.files.remove(unknown))).toBe(false);
  expect((await failure(client.files.read(unknown).toArray())).code).toBe('NOT_FOUND');
  expect((await failure(client.files.fetch(unknown, '/nothing'))).code).toBe('NOT_FOUND');
  expect([...files.files.keys()].filter((path) => path.startsWith('/nothing'))).toEqual([]);
});

test.each([
  ['an id that is a path', () => client.files.fetch('../../etc/passwd', '/x')],
  ['an id that is no string', () => client.files.stat(7)],
  ['no path', () => client.files.fetch(unknown)],
  ['a range that runs backwards', () => client.files.read(unknown, { start: 2, end: 1 }).toArray()],
  ['a missing source', () => client.files.add('/missing')],
  ['a source that is no bytes', () => client.files.add({})],
  ['a stream of objects', () => client.files.add(Readable.from([{}]))],
  ['no copies', () => client.files.add(bytesOf(0), { copies: 0 })],
])('%s is refused', async (_, call) => {
  expect((await failure(call())).code).toBe('INVALID_ARGUMENT');
});

test('a stream that fails, or an add that is aborted, stores nothing', async () => {
  const before = mesh.indexes().map((at) => mesh.disk(at).usedBytes);
  const controller = new AbortController();
  async function* endingIn(end) {
    yield bytesOf(1.5, 2);
    await end();
  }
  const cause = new Error('The source broke');
  expect(await failure(client.files.add(endingIn(() => Promise.reject(cause))))).toBe(cause);
  const hanging = endingIn(() => new Promise(() => controller.abort(cause)));
  expect(await failure(client.files.add(hanging, { signal: controller.signal }))).toBe(cause);
  await mesh.runFor(1000);
  expect(mesh.indexes().map((at) => mesh.disk(at).usedBytes)).toEqual(before);
});

test('a slow source or a slow reader is not a lack of progress, and a reader that waits holds up the transfer', async () => {
  const bytes = bytesOf(24, 3);
  async function* slowly() {
    yield bytes.subarray(0, 1000);
    await new Promise((resolve) => mesh.world.clock.after(25_000, resolve));
    yield bytes.subarray(1000);
  }
  const { id } = await mesh.addFile(client, slowly(), { copies: 1, timeoutMs: 1000 });
  const { sent } = mesh.machine(mesh.pinned(id)[0]);
  const before = sent.bytes;
  const chunks = client.files.read(id, { timeoutMs: 1000 })[Symbol.asyncIterator]();
  const first = await mesh.run(chunks.next());
  await mesh.runFor(3000);
  expect(sent.bytes - before).toBeLessThan(bytes.length / 2);
  same(Buffer.concat([first.value, ...(await mesh.run(Readable.from(chunks).toArray()))]), bytes);
});

test('two fetches to one path at once both leave the whole file there', async () => {
  const bytes = bytesOf(3, 4);
  const { id } = await mesh.addFile(client, bytes);
  await mesh.run(Promise.all([client.files.fetch(id, '/twice'), client.files.fetch(id, '/twice')]));
  same(files.bytesAt('/twice'), bytes);
  expect([...files.files.keys()].filter((path) => path.startsWith('/twice'))).toEqual(['/twice']);
});

test('a through that is no member is refused, and the client goes on', async () => {
  const { id } = await mesh.addFile(client, Buffer.from('through'));
  for (const through of [{ address: mesh.node(0).address }, 'node', null]) {
    expect(await failure(client.files.fetch(id, '/through', { through }))).toMatchObject({ code: 'INVALID_ARGUMENT' });
    expect(await failure(client.files.read(id, { through }).toArray())).toMatchObject({ code: 'INVALID_ARGUMENT' });
  }
  expect(await mesh.run(client.files.stat(id))).toMatchObject({ size: 7 });
});

test('an add that fails closes its stream, also one that it never read or that has gone silent', async () => {
  const [unread, silent] = [new Readable({ read() {} }), new Readable({ read() {} })];
  await failure(client.files.add(unread, { copies: 0 }));
  const giveUp = new AbortController();
  mesh.world.clock.after(100, () => giveUp.abort());
  await failure(client.files.add(silent, { signal: giveUp.signal }));
  expect([unread.destroyed, silent.destroyed]).toEqual([true, true]);
});
