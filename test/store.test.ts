// The hashed store's contract, through a real testnet and a real client.
import { getEventListeners } from 'node:events';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connect, type WeftnetClient } from '../src/index.ts';
import { createTestnet, type Testnet } from '../src/testnet/index.ts';

const MiB = 2 ** 20;
let testnet: Testnet;
let client: WeftnetClient;
let names = 0;

beforeAll(async () => {
  testnet = await createTestnet({ size: 3 });
  client = await connect({ secret: testnet.secret, seeds: [testnet.nodes[0].address] });
});
afterAll(() => client.close().then(testnet.close));

const newStore = () => client.store(`store-${++names}`);
const byKey = (a, b) => (a.key < b.key ? -1 : 1);
const numbered = (count) => Array.from({ length: count }, (_, index) => [`key-${index}`, index]);
const fails = (promise, code) => expect(promise).rejects.toMatchObject({ name: 'WeftnetError', code });

async function scanned(store, options?) {
  const entries = [];
  for await (const entry of store.scan(options)) entries.push(entry);
  return entries.sort(byKey);
}

/** What a store should hold. Each method makes one call and checks its outcome. */
class Model {
  readonly entries = new Map();
  private readonly highest = new Map();

  async put(store, { key, value, condition }) {
    const { options, holds } = this.conditionOn(key, condition);
    if (!holds) return fails(store.put(key, value, options), 'CONFLICT');
    this.written(key, value, await store.put(key, value, options));
  }

  async delete(store, { key, condition }) {
    const { options, holds } = this.conditionOn(key, condition === 'absent' ? 'none' : condition);
    if (!holds) return fails(store.delete(key, options), 'CONFLICT');
    expect(await store.delete(key, options)).toBe(this.entries.delete(key));
  }

  async get(store, { key }) {
    expect(await store.get(key)).toEqual(this.entries.get(key)?.value);
    expect(await store.getEntry(key)).toEqual(this.entries.get(key));
  }

  async putMany(store, { keys, value }) {
    const pairs = keys.map((key, at) => [key, [at, value]]);
    const results = await store.putMany(pairs.values());
    expect(results).toHaveLength(keys.length);
    for (const [key, last] of new Map(pairs)) this.written(key, last, results[keys.lastIndexOf(key)]);
  }

  async getMany(store, { keys }) {
    expect(await store.getMany(keys)).toEqual(keys.map((key) => this.entries.get(key)?.value));
  }

  async deleteMany(store, { keys }) {
    expect(await store.deleteMany(keys)).toEqual(keys.map((key) => this.entries.delete(key)));
  }

  async scan(store, { prefix }) {
    expect(await scanned(store, { prefix })).toEqual(this.within(prefix));
  }

  async clear(store, { prefix }) {
    await store.clear(prefix === undefined ? {} : { prefix });
    for (const { key } of this.within(prefix)) this.entries.delete(key);
  }

  private within(prefix = '') {
    return [...this.entries.values()].filter(({ key }) => key.startsWith(prefix)).sort(byKey);
  }

  private written(key, value, { version }) {
    expect(version).toBeGreaterThan(this.highest.get(key) ?? 0);
    this.highest.set(key, version);
    this.entries.set(key, { key, value, version });
  }

  /** The `latest` version no longer matches once its record is deleted. */
  private conditionOn(key, condition) {
    const latest = this.highest.get(key) ?? 1;
    const exists = this.entries.has(key);
    return {
      none: { options: undefined, holds: true },
      absent: { options: { ifAbsent: true }, holds: !exists },
      latest: { options: { ifVersion: latest }, holds: exists },
      wrong: { options: { ifVersion: latest + 1 }, holds: false },
    }[condition];
  }
}

test('any sequence of calls, on nodes and clients alike, behaves as a Map does', async () => {
  const key = fc.constantFrom('a', 'ab', 'a\0', 'é', 'e\u0301', 'ÿ', '東京', '東', '🦊', '\ufeff', '__proto__');
  const step = fc.record({
    call: fc.constantFrom('put', 'put', 'put', 'delete', 'get', 'putMany', 'getMany', 'deleteMany', 'scan', 'clear'),
    caller: fc.nat(3),
    key,
    keys: fc.array(key, { maxLength: 6 }),
    value: fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.uint8Array(), fc.date({ noInvalidDate: true })),
    condition: fc.constantFrom('none', 'absent', 'latest', 'wrong'),
    prefix: fc.option(key, { nil: undefined }),
  });
  const behaves = async (steps) => {
    const { name } = newStore();
    const model = new Model();
    for (const one of steps) await model[one.call]([client, ...testnet.nodes][one.caller].store(name), one);
    await model.scan(client.store(name), {});
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 30 }), behaves), {
    seed: 1,
    numRuns: 12,
  });
});

test('stores whose names start alike share nothing', async () => {
  const stores = ['n', 'n0', 'n ', 'nÿ', 'ñ', '🦊'.repeat(63)].map((name) => client.store(name));
  await Promise.all(stores.map((store) => store.put('key', store.name)));
  await stores[0].clear();
  expect(await scanned(stores[0])).toEqual([]);
  for (const store of stores.slice(1)) expect(await scanned(store)).toMatchObject([{ value: store.name }]);
});

test('of many writers with one condition, exactly one wins', async () => {
  const { name } = newStore();
  const race = async (options) => {
    const tries = [client, ...testnet.nodes].flatMap((caller) =>
      [1, 2].map((n) => caller.store(name).put('key', n, options)),
    );
    const outcomes = await Promise.all(tries.map((attempt) => attempt.catch(({ code }) => code)));
    expect(outcomes.filter((outcome) => outcome === 'CONFLICT')).toHaveLength(tries.length - 1);
    return outcomes.find((outcome) => outcome !== 'CONFLICT').version;
  };
  await race({ ifVersion: await race({ ifAbsent: true }) });
});

test('changing a value after it was given or returned changes nothing stored', async () => {
  const store = testnet.nodes[0].store(newStore().name);
  const bytes = Uint8Array.of(1, 2);
  const writing = store.putMany(numbered(20).map(([key]) => [key, bytes]));
  bytes.fill(0);
  await writing;
  for (const { value } of await scanned(store)) value.fill(0);
  for (const { value } of await scanned(store)) expect(value).toEqual(Uint8Array.of(1, 2));
});

test('breaking out of a scan leaves the store usable, and a whole scan gives each key once', async () => {
  const store = newStore();
  const rows = numbered(3000);
  await store.putMany(rows);
  for await (const _ of store.scan()) break;
  expect((await scanned(store)).map(({ key }) => key)).toEqual(rows.map(([key]) => key).sort());
});

describe('limits', () => {
  test('the longest key is taken, counted in bytes', async () => {
    const store = newStore();
    const key = 'é'.repeat(512);
    await store.put(key, 1);
    expect(await scanned(store, { prefix: key })).toMatchObject([{ key }]);
    await fails(store.put(`${key}a`, 1), 'TOO_LARGE');
  });

  test('more of the largest values than any queue holds are written, read and scanned at once', async () => {
    const store = newStore();
    const rows = numbered(20).map(([key, index]) => [key, Buffer.alloc(4 * MiB, index)]);
    const patient = { timeoutMs: 60_000 };
    await Promise.all(rows.map(([key, value]) => store.put(key, value, patient)));
    const values = await Promise.all(rows.map(([key]) => store.get(key, patient)));
    expect(values.every((value, at) => value.equals(rows[at][1]))).toBe(true);
    expect((await scanned(store, patient)).map(({ value }) => value.length)).toEqual(rows.map(() => 4 * MiB));
    await fails(store.put('key', Buffer.alloc(4 * MiB + 64)), 'TOO_LARGE');
    await store.clear();
  });
});

describe('bad input', () => {
  test.each([[''], ['a\nb'], ['\ud800'], [undefined], [7]])('the name %j is refused', (name) => {
    expect(() => client.store(name)).toThrow(expect.objectContaining({ code: 'INVALID_ARGUMENT' }));
  });

  test.each([[''], ['\udc00'], [undefined], [null], [7], [['a']]])(
    'the key %j is refused by every call',
    async (key) => {
      const store = newStore();
      for (const call of ['get', 'getEntry', 'delete']) await fails(store[call](key), 'INVALID_ARGUMENT');
      for (const call of ['getMany', 'deleteMany']) await fails(store[call](['fine', key]), 'INVALID_ARGUMENT');
      await fails(store.put(key, 1), 'INVALID_ARGUMENT');
      await fails(client.ring.successor(key), 'INVALID_ARGUMENT');
    },
  );

  test.each([
    ['no value', (store) => store.put('key', undefined)],
    ['a value that is not data', (store) => store.put('key', { at: new Map() })],
    ['a bad value among good ones', (store) => store.putMany(Object.entries({ key: 2, other: Number.NaN }))],
    ['entries that are not pairs', (store) => store.putMany(['key', 2])],
    ['text in place of a list', (store) => store.deleteMany('key')],
    ['a version of 0', (store) => store.put('key', 2, { ifVersion: 0 })],
    ['a version as text', (store) => store.delete('key', { ifVersion: '1' })],
    ['two conditions', (store) => store.put('key', 2, { ifVersion: 1, ifAbsent: true })],
    ['a time limit of 0', (store) => store.put('key', 2, { timeoutMs: 0 })],
    ['a controller in place of its signal', (store) => store.put('key', 2, { signal: new AbortController() })],
    ['a number in place of the options', (store) => store.put('key', 2, 60_000)],
    ['a misspelt option', (store) => store.put('key', 2, { ifabsent: true })],
    ['a condition that the call does not take', (store) => store.putMany([['key', 2]], { ifAbsent: true })],
    ['a prefix in place of the options', (store) => store.clear('other')],
    ['a misspelt prefix', (store) => store.clear({ prefx: 'other' })],
    ['a list in place of the options', (store) => store.clear(['other'])],
    ['a signal in place of the options', (store) => store.delete('key', AbortSignal.abort())],
    ['a prefix that is null', (store) => store.clear({ prefix: null })],
    ['a prefix that is not text', (store) => scanned(store, { prefix: 7 })],
  ])('%s is refused, and nothing changes', async (_, call) => {
    const store = newStore();
    const { version } = await store.put('key', 1);
    await fails(call(store), 'INVALID_ARGUMENT');
    expect(await store.getEntry('key')).toEqual({ key: 'key', value: 1, version });
  });
});

describe('signals', () => {
  const reason = new Error('enough');

  test('one that has aborted stops every call before it does anything', async () => {
    const store = newStore();
    await store.put('key', 1);
    const options = { signal: AbortSignal.abort(reason) };
    const calls = [
      ...['get', 'getEntry', 'delete'].map((call) => store[call]('key', options)),
      ...['getMany', 'deleteMany'].map((call) => store[call](['key'], options)),
      ...[store.put('key', 2, options), store.putMany([['key', 2]], options), store.clear(options)],
      ...[scanned(store, options), client.members(options), client.ring.successor('key', options)],
      testnet.nodes[0].drain(options),
    ];
    expect(await Promise.allSettled(calls)).toEqual(calls.map(() => ({ status: 'rejected', reason })));
    expect(await store.get('key')).toBe(1);
  });

  test('a write that was already sent is in doubt, and a read or a scan ends with the reason', async () => {
    const store = newStore();
    await store.putMany(numbered(2));
    const controller = new AbortController();
    const { signal } = controller;
    const scan = store.scan({ signal });
    await scan.next();
    const calls = Promise.allSettled([store.put('key-0', 2, { signal }), store.get('key-1', { signal })]);
    controller.abort(reason);
    expect(await calls).toMatchObject([{ reason: { code: 'OUTCOME_UNKNOWN', cause: reason } }, { reason }]);
    await expect(scan.next()).rejects.toBe(reason);
  });

  test('one that hundreds of calls share prints no warning, and keeps no listener', async () => {
    const warnings = [];
    const note = (warning) => warnings.push(warning);
    process.on('warning', note);
    onTestFinished(() => void process.off('warning', note));
    const store = newStore();
    const { signal } = new AbortController();
    await Promise.all([
      ...numbered(300).flatMap(([key]) => [store.put(key, 1, { signal }), store.get(key, { signal })]),
      ...numbered(20).flatMap(([key]) => [client.ring.successor(key, { signal }), client.members({ signal })]),
    ]);
    expect(warnings).toEqual([]);
    await expect.poll(() => getEventListeners(signal, 'abort')).toEqual([]);
  });
});

test('options that would be ignored are refused, so that no clear is wider and no read less fenced than was meant', async () => {
  const [hashed, ordered] = [newStore(), client.ordered(`store-${++names}`)];
  for (const store of [hashed, ordered]) {
    await store.put('a', 1);
    for (const options of [[], new Set(['b']), null, 'b', { prefx: 'b' }, { prefix: undefined }])
      await fails(store.clear(options), 'INVALID_ARGUMENT');
    await fails(store.get('a', { fense: 1 }), 'INVALID_ARGUMENT');
    await fails(store.getEntry('a', { fense: 1 }), 'INVALID_ARGUMENT');
    await fails(store.getMany(['a'], { fence: 1 }), 'INVALID_ARGUMENT');
  }
  await expect(ordered.clear({ lt: undefined })).rejects.toThrow('`lt` is undefined');
  expect([await hashed.get('a'), await ordered.get('a')]).toEqual([1, 1]);
  await ordered.clear({ gte: 'a', lt: undefined });
  expect(await ordered.get('a')).toBeUndefined();
});
