// If these fail, a format has changed, and users could not open their data. `write.ts` made the files.
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { restore } from '../../src/node/operations/restore.ts';
import { realFileSystem } from '../../src/platform/file-system.ts';
import { Fuzzer, rounds } from '../hardening/fuzz.ts';
import { entriesOf } from '../operations/support.ts';
import { all } from '../ordered/support.ts';
import { scratchFolder } from '../ports/sides.ts';
import { startNode } from '../support/in-process.ts';
import { centuryMs, fence, files, news, users } from './contents.ts';

const kept = fileURLToPath(new URL('1/', import.meta.url));

function copyOfFolder() {
  const dataDir = scratchFolder();
  cpSync(join(kept, 'data'), dataDir, { recursive: true });
  return dataDir;
}

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

async function expectContents(node) {
  expect(await entriesOf(node.store('users'))).toEqual(new Map(users));
  expect([...(await entriesOf(node.ordered('news')))]).toEqual(news);
  expect(await node.kindOf('emptied')).toBe('ordered');
  expect(await node.store('counters').get('visits')).toBe(42);
  expect(await node.store('cache').get('brief')).toBeUndefined();
  expect((await node.store('cache').getEntry('lasting')).expiresAt).toBeGreaterThan(centuryMs);
  const listed = (await all(node.files.list())).sort((a, b) => b.size - a.size);
  expect(await Promise.all(listed.map(({ id }) => buffer(node.files.read(id))))).toEqual(files);
}

test('a data folder of format 1 opens, with all that it held, and takes more', async () => {
  const node = await startNode({ dataDir: copyOfFolder() });
  await expectContents(node);
  const counters = node.store('counters');
  await expect(counters.put('visits', 0, { fence: fence - 1 })).rejects.toMatchObject({ code: 'CONFLICT' });
  const { version } = await counters.getEntry('visits');
  expect((await counters.put('visits', 0, { fence, ifVersion: version })).version).toBeGreaterThan(version);
});

test('a backup of format 1 restores, with all that it held', async () => {
  const node = await startNode();
  expect(await restore(node, realFileSystem, join(kept, 'mesh.backup'))).toMatchObject({ names: 5, expired: 1 });
  await expectContents(node);
});

test.each([false, true])('a data folder of a newer format is refused untouched (local: %s)', async (local) => {
  const dataDir = copyOfFolder();
  writeFileSync(join(dataDir, 'FORMAT'), 'weftnet 2 node\n');
  const state = () => filesUnder(dataDir).map((path) => [path, statSync(path).mtimeMs]);
  const before = state();
  await expect(startNode({ dataDir, local })).rejects.toMatchObject({
    code: 'STORAGE',
    message: expect.stringContaining('Upgrade'),
  });
  expect(state()).toEqual(before);
});

test('D8: a node whose journal or database has a flipped bit refuses to start, or has lost nothing', async () => {
  const fuzzer = new Fuzzer();
  let refusals = 0;
  for (let round = 0; round < rounds(10); round++) {
    const dataDir = copyOfFolder();
    const paths = filesUnder(join(dataDir, 'db')).filter((path) => (round % 2 ? /journal/ : /\.ldb$/).test(path));
    const path = fuzzer.pick(paths.filter((path) => statSync(path).size > 0));
    const bytes = readFileSync(path);
    // Damage to the journal's last batch passes for a crash. It holds only the record that has expired.
    bytes[fuzzer.below(bytes.findLastIndex(Boolean))] ^= 1 << fuzzer.below(8);
    writeFileSync(path, bytes);
    const node = await startNode({ dataDir }).catch((error) => {
      expect(error).toMatchObject({ code: 'STORAGE', message: expect.stringContaining('damaged') });
      refusals++;
    });
    if (node) await expectContents(node);
    await node?.close();
  }
  expect(refusals).toBeGreaterThan(rounds(4));
});
