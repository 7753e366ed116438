// A workload's `prepare(client, { keys, trace, inFlight })` stores what it needs, and resolves to a function that
// runs one round for some seconds and gives its figure. A wrong answer throws.

import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { median } from './statistics.js';

export const valueBytes = 100;

/** Values are cut from random text, so that no system gains by compressing them. */
const noise = randomBytes(3 * 2 ** 20).toString('base64');

export function record(n, key = `key-${n}`) {
  const start = (n * valueBytes) % (noise.length - valueBytes);
  return [key, `${n}:${noise.slice(start, start + valueBytes)}`.slice(0, valueBytes)];
}

/** Reading back every put would take longer than the round. */
const checkedPuts = 500;

export const put = throughput(async (client, { inFlight }) => {
  let written = 0;
  let checked = 0;
  return {
    operate: (lane) => client.put(...record(written++), lane),
    async check() {
      const step = Math.ceil((written - checked) / checkedPuts);
      const sample = [];
      for (let n = written - 1; n >= checked; n -= step) sample.push(record(n));
      checked = written;
      await forEach(sample, inFlight, (entry, lane) => read(client, entry, lane));
    },
  };
});

export const get = throughput(async (client, { keys, inFlight }) => {
  const records = await load(client, numbered(keys), inFlight);
  return { operate: (lane) => read(client, records[Math.floor(Math.random() * keys)], lane) };
});

export const replay = {
  ...throughput(async (client, { trace, inFlight }) => {
    const keys = (await readFile(trace, 'utf8')).split(/\r?\n/).filter(Boolean);
    if (keys.length === 0) throw new Error(`${trace} is empty. A trace has one key a line.`);
    const byKey = new Map([...new Set(keys)].map((key, n) => [key, record(n, key)]));
    await load(client, [...byKey.values()], inFlight);
    const requests = keys.map((key) => byKey.get(key));
    // A slow system would not get through the trace in a warm-up of fixed length.
    await forEach(requests, inFlight, (entry, lane) => read(client, entry, lane));
    let next = 0;
    return { operate: (lane) => read(client, requests[next++ % requests.length], lane) };
  }),
  needs: 'trace',
};

/** With `rewriteEvery`, every so many records are put again between scans, off the clock, so that no cache helps. */
export const scan = (rewriteEvery) => ({
  unit: 'keys/s',
  async prepare(client, { keys, inFlight }) {
    const records = await load(client, numbered(keys), inFlight);
    const rewritten = rewriteEvery ? records.filter((_, n) => n % rewriteEvery === 0) : [];
    return async (seconds) => {
      const durationsMs = await timeEach(seconds, client.scan, async (entries) => {
        const found = new Map(entries.map(({ key, value }) => [key, value]));
        if (entries.length !== keys) throw new Error(`A scan gave ${entries.length} of ${keys} records.`);
        for (const entry of records) expectValue(entry, found.get(entry[0]));
        await load(client, rewritten, inFlight);
      });
      return (1000 * keys * durationsMs.length) / durationsMs.reduce((sum, ms) => sum + ms);
    };
  },
});

const latencyWarmUpSeconds = 4;

/** The operations of a throughput workload, one at a time. */
export function medianLatency({ operations }) {
  return {
    unit: 'ms',
    lowerIsBetter: true,
    async prepare(client, settings) {
      const { operate, check } = await operations(client, settings);
      // One at a time, it would take minutes to reach the compiled code that a running service has.
      await saturate(operate, settings.inFlight, latencyWarmUpSeconds);
      return async (seconds) => {
        const durationsMs = await timeEach(seconds, () => operate(0));
        await check?.();
        return median(durationsMs);
      };
    },
  };
}

/** `operations` resolves to `{ operate(lane), check() }`. The check follows each round, off the clock. */
export function throughput(operations) {
  return {
    unit: 'ops/s',
    operations,
    async prepare(client, settings) {
      const { operate, check } = await operations(client, settings);
      return async (seconds) => {
        const rate = await saturate(operate, settings.inFlight, seconds);
        await check?.();
        return rate;
      };
    },
  };
}

/** Gives the rate. */
async function saturate(operate, inFlight, seconds) {
  const start = performance.now();
  const end = start + seconds * 1000;
  let done = 0;
  await inLanes(inFlight, async (lane) => {
    for (; performance.now() < end; done++) await operate(lane);
  });
  return (1000 * done) / (performance.now() - start);
}

async function timeEach(seconds, operate, check) {
  const durationsMs = [];
  const end = performance.now() + seconds * 1000;
  do {
    const start = performance.now();
    const result = await operate();
    durationsMs.push(performance.now() - start);
    if (check) await check(result);
  } while (performance.now() < end);
  return durationsMs;
}

function numbered(count) {
  return Array.from({ length: count }, (_, n) => record(n));
}

async function load(client, records, inFlight) {
  if (client.putMany) {
    // etcd takes at most 128 operations in a transaction.
    const size = 128;
    const count = Math.ceil(records.length / size);
    const batches = Array.from({ length: count }, (_, n) => records.slice(n * size, (n + 1) * size));
    await forEach(batches, 8, (batch) => client.putMany(batch));
  } else {
    await forEach(records, inFlight, ([key, value], lane) => client.put(key, value, lane));
  }
  return records;
}

async function read(client, entry, lane) {
  expectValue(entry, await client.get(entry[0], lane));
}

export function expectValue([key, value], found) {
  if (found !== value) throw new Error(`Wrong answer for ${key}: expected ${value}, got ${found}.`);
}

export function inLanes(lanes, work) {
  return Promise.all(Array.from({ length: lanes }, (_, lane) => work(lane)));
}

export function forEach(items, lanes, work) {
  let next = 0;
  return inLanes(lanes, async (lane) => {
    while (next < items.length) await work(items[next++], lane);
  });
}
