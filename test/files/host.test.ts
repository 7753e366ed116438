import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as messages from '../../src/files/messages.ts';
import { runScript, scratchFolder } from '../ports/sides.ts';
import { startNode } from '../support/in-process.ts';
import { bytesOf, fileMesh, same } from './mesh.ts';

test('closing in the middle of transfers ends them with CLOSED, and the process then exits by itself', async () => {
  const output = await runScript(`
    import { connect, createNode } from 'src/index.ts';
    const secret = 'a secret that is long enough for a mesh';
    const node = await createNode({ secret, listen: '127.0.0.1:0', dataDir: ${JSON.stringify(scratchFolder())} });
    const client = await connect({ secret, seeds: [node.address] });
    const { id } = await client.files.add(Buffer.alloc(2 ** 24));
    const reading = client.files.read(id)[Symbol.asyncIterator]();
    await reading.next();
    async function* hanging() {
      yield Buffer.alloc(2 ** 20);
      await new Promise(() => {});
    }
    const adding = node.files.add(hanging()).catch(({ code }) => code);
    await Promise.all([client.close(), node.close()]);
    const rest = async () => {
      for await (const _ of reading);
    };
    console.log(await adding, await rest().catch(({ code }) => code));`);
  expect(output).toBe('CLOSED CLOSED');
});

test('ids, names and indexes that make no sense become no paths, and harm nothing', async () => {
  const mesh = await fileMesh({ nodes: 1 });
  const bytes = bytesOf(1.5);
  const node = mesh.node(0);
  const { id } = await mesh.addFile(node, bytes);
  const { rpc } = await mesh.client();
  const kindOf = async (method, body) => (await mesh.run(rpc.call(node, method, body))).kind;
  const odd = '../db/CURRENT';
  const chunk = { id, index: 2 ** 40, zone: undefined, purpose: 'pass', manner: 'ask' };
  expect(await kindOf(messages.pin, odd)).toBe('failed');
  for (const change of [{}, { manner: 'relay' }, { id: odd }, { id: odd, manner: 'relay' }]) {
    expect(await kindOf(messages.chunk, { ...chunk, ...change })).toBe('missing');
  }
  expect(await kindOf(messages.reserve, { upload: odd, size: 10 })).toBe('taken');
  expect(await kindOf(messages.append, { upload: odd, index: 2 ** 40, bytes: Buffer.alloc(1) })).toBe('lost');
  expect(await kindOf(messages.append, { upload: odd, index: 1, bytes: Buffer.alloc(1) })).toBe('taken');
  expect(await kindOf(messages.commit, { upload: odd, size: 1, copies: 1 })).toBe('lost');
  for (const path of mesh.disk(0).files.keys()) expect(path).toMatch(/^\/data\/files-1\/[\da-f-]+\.\w+$/);
  await mesh.until(() => mesh.disk(0).files.size, 1);
  same(await mesh.readFile(node, id), bytes);
});

test('a node with many files at rest sends under 2 KB a second', async () => {
  const mesh = await fileMesh({ nodes: 3 });
  await mesh.run(Promise.all(Array.from({ length: 100 }, (_, n) => mesh.node(n % 3).files.add(Buffer.from(`${n}`)))));
  await mesh.runFor({ seconds: 65 });
  const { sent } = mesh.machine(0);
  const before = sent.bytes;
  await mesh.runFor({ seconds: 60 });
  expect((sent.bytes - before) / 60).toBeLessThan(2000);
});

test('a fetch keeps the permissions of the file that it replaces, and takes the longest name that a disk does', async () => {
  const node = await startNode();
  const { id } = await node.files.add(Buffer.from('new'));
  const folder = scratchFolder();
  for (const [name, mode] of [
    ['key', 0o400],
    ['tool', 0o775],
    ['𝄞'.repeat(63), 0o640],
  ]) {
    const path = join(folder, name);
    writeFileSync(path, 'old');
    chmodSync(path, mode);
    await node.files.fetch(id, path);
    expect([readFileSync(path, 'utf8'), statSync(path).mode & 0o777]).toEqual(['new', mode]);
  }
});
