import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openStorage } from '../../src/platform/open-storage.ts';
import { World } from '../../src/sim/world/world.ts';
import { scratchFolder } from './sides.ts';

const first = 2 ** 40;

function onDisk() {
  const folder = scratchFolder();
  let storage = null;
  onTestFinished(() => storage?.close());
  const restart = async () => {
    await storage?.close();
    storage = await openStorage(folder);
    return storage;
  };
  return { restart, run: (promise) => promise, file: (n) => join(folder, 'db', `journal-${n}`) };
}

function simulated() {
  const world = new World({ seed: 1 });
  const machine = world.machine('a');
  return { restart: async () => machine.boot().storage, run: (promise) => world.run(promise) };
}

async function append({ restart, run }, ...generations) {
  const storage = await restart();
  for (const [later, texts] of generations.entries())
    for (const text of texts) await run(storage.append(first + later, Buffer.from(text)));
}

async function replayed({ restart, run }, later = 0) {
  return (await run((await restart()).appended(first + later))).map((batch) => Buffer.from(batch).toString());
}

function flip(path, position) {
  const bytes = readFileSync(path);
  bytes[position] ^= 1;
  writeFileSync(path, bytes);
}

describe.each([onDisk, simulated])('a journal $name', (open) => {
  test('gives back a generation and the next, in order', async () => {
    const disk = open();
    const large = 'x'.repeat(600_000);
    await append(disk, ['a', large, 'b'], ['c']);
    expect(await replayed(disk)).toEqual(['a', large, 'b', 'c']);
    expect(await replayed(disk, 1)).toEqual(['c']);
    expect(await replayed(disk, 2)).toEqual([]);
  });

  test('shows nothing of the generation that it has overwritten', async () => {
    const disk = open();
    await append(disk, ['old', 'old', 'old'], ['b'], ['new']);
    expect(await replayed(disk, 1)).toEqual(['b', 'new']);
  });
});

describe('a journal on a real disk', () => {
  const batchBytes = 20 + 'one'.length;

  test('drops a last batch that was cut short, at whatever byte', async () => {
    const disk = onDisk();
    await append(disk, ['one', 'two']);
    const whole = readFileSync(disk.file(0));
    for (let kept = batchBytes; kept < 2 * batchBytes; kept += 3) {
      writeFileSync(disk.file(0), whole.subarray(0, kept));
      expect(await replayed(disk)).toEqual(['one']);
    }
  });

  test('drops a batch of which only the generation lies over an older one of the same size', async () => {
    const disk = onDisk();
    await append(disk, ['old', 'old']);
    const older = readFileSync(disk.file(0));
    await append(disk, [], [], ['new', 'new']);
    const newer = readFileSync(disk.file(0));
    const cut = batchBytes + 8;
    writeFileSync(disk.file(0), Buffer.concat([newer.subarray(0, cut), older.subarray(cut)]));
    expect(await replayed(disk, 2)).toEqual(['new']);
  });

  test('refuses damage to any byte of a batch that another follows', async () => {
    const disk = onDisk();
    await append(disk, ['one', 'two', 'six'], ['ten']);
    const within = Array.from({ length: 3 * batchBytes }, (_, at) => at).filter((at) => at % 5 === 0);
    for (const position of within) {
      flip(disk.file(0), position);
      await expect(replayed(disk)).rejects.toMatchObject({
        code: 'STORAGE',
        message: expect.stringContaining('damaged'),
      });
      flip(disk.file(0), position);
    }
  });

  test('refuses a folder that has lost one of its files', async () => {
    const disk = onDisk();
    await append(disk, ['one']);
    rmSync(disk.file(0));
    await expect(disk.restart()).rejects.toMatchObject({
      code: 'STORAGE',
      message: expect.stringContaining('journal-0'),
    });
  });

  test('gives back the room that a burst took', async () => {
    const disk = onDisk();
    await append(disk, ['x'.repeat(20 * 2 ** 20)], [], ['small']);
    expect(statSync(disk.file(0)).size).toBe(16 * 2 ** 20);
    expect(await replayed(disk, 2)).toEqual(['small']);
  });
});
