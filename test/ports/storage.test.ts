import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MemoryStorage } from '../../src/core/memory-storage.ts';
import { openStorage } from '../../src/platform/open-storage.ts';
import { World } from '../../src/sim/world/world.ts';
import { scratchFolder } from './sides.ts';

const direct = (promise) => promise;
const backEnds = {
  async LevelDB() {
    const storage = await openStorage(scratchFolder());
    onTestFinished(() => storage.close());
    return { storage, run: direct };
  },
  memory: () => ({ storage: new MemoryStorage(), run: direct }),
  simulated() {
    const world = new World({ seed: 1 });
    return { storage: world.machine('a').boot().storage, run: (promise) => world.run(promise) };
  },
};

const everything = { gte: '', lt: '\xff'.repeat(9), limit: Number.POSITIVE_INFINITY, maxBytes: 2 ** 40 };
const text = (value) => value && Buffer.from(value).toString();

function modelPage(model, { gte, lt, reverse, limit, maxBytes }) {
  const keys = [...model.keys()].filter((key) => key >= gte && key < lt).sort();
  if (reverse) keys.reverse();
  const entries = [];
  let bytes = 0;
  for (const key of keys.slice(0, limit)) {
    entries.push([key, model.get(key)]);
    bytes += key.length + model.get(key).length;
    if (bytes >= maxBytes) break;
  }
  return { entries, done: entries.length === keys.length };
}

describe.each(Object.entries(backEnds))('%s storage', (_name, open) => {
  test('agrees with a Map on gets and pages', async () => {
    const { storage, run } = await open();
    const model = new Map();
    const key = fc.string({ unit: fc.constantFrom('\0', 'a', '\x7f', '\x80', '\xff'), maxLength: 3 });
    const value = fc.option(fc.uint8Array({ maxLength: 20 }).map(Buffer.from), { nil: undefined, freq: 3 });
    const [limit, maxBytes] = [fc.integer({ min: 1, max: 30 }), fc.integer({ min: 1, max: 300 })];
    const range = fc.record({ gte: key, lt: key, reverse: fc.boolean(), limit, maxBytes });
    const step = fc.tuple(fc.array(fc.tuple(key, value), { maxLength: 6 }), key, range);
    for (const [changes, probe, options] of fc.sample(step, { seed: 1, numRuns: 400 })) {
      await run(storage.write(changes));
      for (const [key, value] of changes) value ? model.set(key, value) : model.delete(key);
      expect(storage.get(probe)).toEqual(model.get(probe));
      expect(await run(storage.read(options))).toEqual(modelPage(model, options));
    }
  });

  test('finds a key of any length that ends outside ASCII', async () => {
    const { storage, run } = await open();
    const keys = Array.from({ length: 300 }, (_, length) => `${'k'.repeat(length)}é`);
    await run(storage.write(keys.map((key) => [key, Buffer.from(key)])));
    expect(keys.map((key) => text(storage.get(key)))).toEqual(keys);
  });

  test('reads a long range as one page', async () => {
    const { storage, run } = await open();
    await run(storage.write(Array.from({ length: 10_000 }, (_, index) => [`k${index}`, Buffer.from('v')])));
    const { entries, done } = await run(storage.read(everything));
    expect([entries.length, done]).toEqual([10_000, true]);
  });

  test('applies overlapping writes in the order of the calls', async () => {
    const { storage, run } = await open();
    const finished = [];
    const turns = Array.from({ length: 50 }, (_, turn) => turn);
    const writes = turns.map((turn) =>
      storage.write([[`k${turn >> 1}`, Buffer.of(turn)]]).then(() => finished.push(turn)),
    );
    await run(Promise.all(writes));
    expect(finished).toEqual(turns);
    expect(turns.map((turn) => storage.get(`k${turn >> 1}`)[0])).toEqual(turns.map((turn) => turn | 1));
  });

  test('keeps a few bytes without the large buffer that they were cut from', async () => {
    const { storage, run } = await open();
    await run(storage.write([['k', Buffer.alloc(1 << 20).subarray(5, 9)]]));
    // Its four bytes, and on a real disk their checksum.
    expect([4, 8]).toContain(storage.get('k').buffer.byteLength);
  });

  test('a snapshot does not see later writes', async () => {
    const { storage, run } = await open();
    await run(storage.write(['a', 'b'].map((key) => [key, Buffer.from('old')])));
    const snapshot = storage.snapshot();
    await run(storage.write(Object.entries({ a: Buffer.from('new'), b: undefined, c: Buffer.from('new') })));
    const { entries } = await run(snapshot.read(everything));
    expect(entries.map(([key, value]) => `${key} ${value}`)).toEqual(['a old', 'b old']);
    expect([text(snapshot.get('a')), text(storage.get('a'))]).toEqual(['old', 'new']);
    await run(snapshot.close());
    expect(() => snapshot.get('a')).toThrow(expect.objectContaining({ code: 'STORAGE' }));
  });

  test('close lets a running write finish, and refuses what comes after', async () => {
    const { storage, run } = await open();
    storage.snapshot();
    const running = storage.write([['k', Buffer.from('v')]]);
    await run(Promise.all([storage.close(), storage.close(), running]));
    const failure = { code: 'STORAGE' };
    await expect(storage.write([['k', undefined]])).rejects.toMatchObject(failure);
    await expect(storage.read(everything)).rejects.toMatchObject(failure);
    expect(() => storage.get('k')).toThrow(expect.objectContaining(failure));
  });
});
