import { hash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openStorage } from '../../src/platform/open-storage.ts';
import { scratchFolder } from '../ports/sides.ts';
import { Fuzzer, rounds } from './fuzz.ts';

const damaged = { code: 'STORAGE', message: expect.stringContaining('damaged') };
const keys = Array.from({ length: 300 }, (_, index) => `key ${index}`);
const noise = (text: string) => hash('sha512', text, 'buffer');
const textIn = (storage, key) => storage.get(key)?.toString('hex');

const pathsOf = (folder, pattern) =>
  readdirSync(join(folder, 'db'))
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, 'db', name));

function edit(path, change) {
  const bytes = readFileSync(path);
  writeFileSync(path, change(bytes) ?? bytes);
}

/** Two tables, of which the second deletes from the first, and a log whose writes span several blocks. */
async function usedFolder() {
  const folder = scratchFolder();
  const model = new Map();
  for (const life of [0, 1, 2]) {
    const storage = await openStorage(folder);
    for (const part of [0, 1, 2]) {
      const changes = keys
        .filter((_, index) => index % 3 === part && index % 7 !== life)
        .map((key, index) => [key, index % 5 === life ? undefined : Buffer.concat(Array(4).fill(noise(key + life)))]);
      for (const [key, value] of changes) model.set(key, value?.toString('hex'));
      await storage.write(changes);
    }
    await storage.write([['last', noise('last')]]);
    await storage.close();
  }
  const copy = () => {
    const target = scratchFolder();
    cpSync(folder, target, { recursive: true });
    return target;
  };
  return { copy, wanted: keys.map((key) => model.get(key)) };
}

test('D8: damage anywhere in the database is refused untouched, or changes nothing that is read', async () => {
  const { copy, wanted } = await usedFolder();
  const fuzzer = new Fuzzer();
  let refusals = 0;
  for (let round = 0; round < rounds(24); round++) {
    const folder = copy();
    const path = fuzzer.pick(pathsOf(folder, /\.ldb$|\.log$|^MANIFEST/));
    edit(path, (bytes) => {
      // The last write of the log is spared, since damage there is what a crash leaves too.
      const end = bytes.length - (path.endsWith('.log') ? 100 : 0);
      const at = fuzzer.below(2) ? fuzzer.below(end) : end - 1 - fuzzer.below(Math.min(end, 600));
      if (fuzzer.below(3) > 0) bytes[at] ^= 1 << fuzzer.below(8);
      else bytes.fill(0, at, Math.min(end, at + 4096));
    });
    const before = pathsOf(folder, /./);
    const storage = await openStorage(folder).catch((error) => {
      expect(error).toMatchObject(damaged);
      expect(pathsOf(folder, /./)).toEqual(before);
      refusals++;
    });
    if (storage) expect(keys.map((key) => textIn(storage, key))).toEqual(wanted);
    await storage?.close();
    rmSync(folder, { recursive: true });
  }
  expect(refusals).toBeGreaterThan(rounds(12));
});

test('a missing log or table is refused, and what a crash leaves is not', async () => {
  const { copy, wanted } = await usedFolder();
  for (const pattern of [/\.log$/, /\.ldb$/]) {
    const folder = copy();
    rmSync(pathsOf(folder, pattern)[0]);
    await expect(openStorage(folder)).rejects.toMatchObject(damaged);
  }
  for (const tear of [(bytes) => bytes.subarray(0, -20), (bytes) => bytes.fill(0, bytes.length - 20)]) {
    const folder = copy();
    edit(pathsOf(folder, /\.log$/)[0], tear);
    writeFileSync(join(folder, 'db', '000999.ldb'), 'half of a table');
    const storage = await openStorage(folder);
    expect(keys.map((key) => textIn(storage, key))).toEqual(wanted);
    await storage.close();
  }
});

test('a value that is damaged while the database is open is never delivered', async () => {
  const folder = scratchFolder();
  const first = await openStorage(folder);
  await first.write([['k', noise('k')]]);
  await first.close();
  const storage = await openStorage(folder);
  onTestFinished(() => storage.close());
  edit(pathsOf(folder, /\.ldb$/)[0], (bytes) => void bytes[bytes.indexOf(noise('k'))]++);
  expect(() => storage.get('k')).toThrow(expect.objectContaining(damaged));
  await expect(storage.read({ gte: '', lt: 'z', limit: 9, maxBytes: 999 })).rejects.toMatchObject(damaged);
});

test('a key that is hidden while the database is open is found out, though nobody reads it', async () => {
  const folder = (await usedFolder()).copy();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const storage = await openStorage(folder);
  onTestFinished(() => storage.close());
  edit(pathsOf(folder, /\.ldb$/)[0], (bytes) => void bytes[bytes.indexOf('key ')]++);
  await vi.waitFor(
    () => {
      vi.advanceTimersToNextTimer();
      return expect(storage.write([['k', noise('k')]])).rejects.toMatchObject(damaged);
    },
    { timeout: 60_000 },
  );
});
