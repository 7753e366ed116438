import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { openStorage } from '../../src/platform/open-storage.ts';
import { runScript, scratchFolder } from './sides.ts';

const refusal = (words) => ({ code: 'STORAGE', message: expect.stringContaining(words) });
const importOpen = "import { openStorage } from 'src/platform/open-storage.ts';";

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

async function using(folder, work) {
  const storage = await openStorage(folder);
  try {
    return await work(storage);
  } finally {
    await storage.close();
  }
}

const put = (storage) => storage.write([['k', Buffer.from('v')]]);
const get = (storage) => storage.get('k')?.toString();

test('a new folder is private, ignored by git and marked with its format, and keeps its data', async () => {
  const folder = join(scratchFolder(), 'deep', 'data');
  await using(folder, put);
  expect(readdirSync(folder).sort()).toEqual(['.gitignore', 'FORMAT', 'db', 'lock']);
  expect(readFileSync(join(folder, 'FORMAT'), 'utf8')).toBe('weftnet 1 node\n');
  expect(readFileSync(join(folder, '.gitignore'), 'utf8')).toBe('*\n');
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  expect(await using(folder, get)).toBe('v');
});

test.each([
  ['before the mark is in place', { 'FORMAT.0a1b.tmp': 'weft' }],
  ['between the mark and the database', { FORMAT: 'weftnet 1 node\n' }],
])('a crash %s is harmless', async (_when, files) => {
  const folder = folderWith(files);
  await using(folder, put);
  expect(await using(folder, get)).toBe('v');
});

test.each([
  ['a newer format', { FORMAT: 'weftnet 2\n' }, 'Upgrade'],
  ["somebody else's files", { 'thesis.txt': 'mine' }, 'thesis.txt'],
  ["somebody else's FORMAT", { FORMAT: 'A4' }, "not Weftnet's"],
  ['the subfolders of local nodes', { FORMAT: 'weftnet 1 local\n' }, '`local`'],
])('a folder with %s is refused untouched', async (_what, files, words) => {
  const folder = folderWith(files);
  chmodSync(folder, 0o755);
  await expect(openStorage(folder)).rejects.toMatchObject(refusal(words));
  expect(readdirSync(folder)).toEqual(Object.keys(files));
  expect(statSync(folder).mode & 0o777).toBe(0o755);
});

test('a file is not a folder', async () => {
  const file = join(folderWith({ data: '' }), 'data');
  await expect(openStorage(file)).rejects.toMatchObject(refusal('is a file'));
  await expect(openStorage(join(file, 'inner'))).rejects.toMatchObject(refusal('is a file'));
});

test('a folder in use is refused under any name, and stays locked against other processes afterwards', async () => {
  const folder = scratchFolder();
  const alias = join(scratchFolder(), 'alias');
  symlinkSync(folder, alias);
  await using(folder, async () => {
    await expect(openStorage(alias)).rejects.toMatchObject(refusal('in use'));
    const script = `${importOpen} await openStorage('${folder}').catch((error) => console.log(error.message));`;
    expect(await runScript(script)).toContain('in use');
  });
  await using(alias, put);
});

test('a read-only folder is refused with its cause, new or used', async () => {
  const [fresh, used] = ['fresh', 'used'].map((name) => join(scratchFolder(), name));
  mkdirSync(fresh);
  await using(used, put);
  const locked = [fresh, used, join(used, 'db')];
  for (const path of [...locked, dirname(fresh), dirname(used)]) chmodSync(path, 0o555);
  // Permissions do not bind root, so the process gives that up.
  const output = await runScript(`${importOpen}
    if (process.getuid() === 0) process.setuid(65534);
    for (const folder of ['${fresh}', '${used}']) await openStorage(folder).catch((error) => console.log(error.message));`);
  for (const path of [...locked, dirname(fresh), dirname(used)]) chmodSync(path, 0o700);
  expect(output.split('\n')).toEqual([expect.stringContaining('read-only'), expect.stringContaining('read-only')]);
});

test('a database that lost its CURRENT file is refused, and not replaced by an empty one', async () => {
  const folder = scratchFolder();
  await using(folder, put);
  await using(folder, get);
  const tables = () => readdirSync(join(folder, 'db')).filter((name) => name.endsWith('.ldb'));
  rmSync(join(folder, 'db', 'CURRENT'));
  await expect(openStorage(folder)).rejects.toMatchObject(refusal('damaged'));
  expect(tables()).toHaveLength(1);
});

test('after one failed write every later one fails, and what was acknowledged is kept', async () => {
  const folder = scratchFolder();
  const script = `${importOpen}
    const storage = await openStorage('${folder}');
    const write = (key, size) => storage.write([[key, Buffer.alloc(size, 'v')]]).then(() => 'ok', (error) => error.code);
    const overlapping = await Promise.all([write('k', 1), write('huge', 3 << 20), write('queued', 1)]);
    console.log(...overlapping, await write('later', 1));
    await storage.close();`;
  expect(await runScript(script, { shell: 'ulimit -f 2048' })).toBe('ok STORAGE STORAGE STORAGE');
  expect(await using(folder, get)).toBe('v');
});

test('a read during a write leaves no old value behind for later reads', async () => {
  await using(scratchFolder(), async (storage) => {
    for (const text of ['one', 'two', undefined, 'three']) {
      const written = storage.write([['k', text && Buffer.from(text)]]);
      get(storage);
      await written;
      expect(get(storage)).toBe(text);
    }
  });
});
