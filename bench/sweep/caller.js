// What the caller's process does for the sweep. A wrong answer throws.

import { randomBytes } from 'node:crypto';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { connect, createNode } from '../../dist/index.js';
import { median } from '../statistics.js';
import { until } from '../until.js';
import { forEach, inLanes } from '../workloads.js';
import { ways } from './ways.js';

const noise = randomBytes(6 * 2 ** 20).toString('base64');
const loop = monitorEventLoopDelay({ resolution: 1 });
let access;
let stores = 0;

function valueFor(n, bytes) {
  const start = (n * 997) % (noise.length - bytes);
  return noise.slice(start, start + bytes);
}

export async function open(settings) {
  const { seeds, secret, node } = settings;
  access = { ...settings, mesh: await (node ? createNode({ seeds, secret, ...node }) : connect({ seeds, secret })) };
  await untilWhole(seeds.length);
}

export async function untilWhole(size) {
  await until(async () => {
    const { nodes, unavailable, underReplicated, underReplicatedFiles } = await access.mesh.status();
    return nodes === size && unavailable + underReplicated + underReplicatedFiles === 0;
  });
}

/** Comes back as a new node, which is given everything again. */
export async function restartEmpty(dataDir) {
  const { mesh, seeds, secret, node } = access;
  await mesh.close();
  access.mesh = await createNode({ seeds, secret, ...node, dataDir });
}

/** Gives the rate. */
export async function load({ keys, valueBytes = 100, name = 'loaded' }) {
  const start = performance.now();
  for (let from = 0; from < keys; from += 10_000) {
    const numbers = Array.from({ length: Math.min(10_000, keys - from) }, (_, n) => from + n);
    await access.mesh.store(name).putMany(numbers.map((n) => [`key-${n}`, valueFor(n, valueBytes)]));
  }
  return (1000 * keys) / (performance.now() - start);
}

async function rateOf(seconds, inFlight, operate) {
  const start = performance.now();
  const durationsMs = [];
  await inLanes(inFlight, async () => {
    for (let began = start; began < start + seconds * 1000; ) {
      await operate();
      const now = performance.now();
      durationsMs.push(now - began);
      began = now;
    }
  });
  const p99Ms = Float64Array.from(durationsMs).sort()[Math.floor(0.99 * durationsMs.length)];
  return [(1000 * durationsMs.length) / (performance.now() - start), p99Ms];
}

/** Stores the keys, and then overwrites and reads them at random. */
export async function records({
  via = 'client',
  keys = 50_000,
  valueBytes = 100,
  inFlight = 64,
  seconds = 1.5,
  withLoad = false,
  name = `sweep-${process.pid}-${stores++}`,
}) {
  const way = ways[via](access, name);
  const put = (n) => way.put(`key-${n}`, valueFor(n, valueBytes));
  const get = async (n) => {
    if ((await way.get(`key-${n}`)) !== valueFor(n, valueBytes)) throw new Error(`Wrong answer for key-${n}.`);
  };
  const any = () => Math.floor(Math.random() * keys);
  const numbers = Array.from({ length: via === 'keyv' ? keys : 0 }, (_, n) => n);
  const loaded = await (via === 'keyv' ? forEach(numbers, inFlight, put) : load({ keys, valueBytes, name }));
  const [puts, putMs] = await rateOf(seconds, inFlight, () => put(any()));
  await rateOf(seconds, Math.max(inFlight, valueBytes > 2 ** 20 ? 0 : 64), () => get(any()));
  const [gets, getMs] = await rateOf(seconds, inFlight, () => get(any()));
  return {
    ...(withLoad && { 'putMany keys/s': loaded }),
    'Puts/s': puts,
    'Put p99 ms': putMs,
    'Gets/s': gets,
    'Get p99 ms': getMs,
  };
}

export async function scanAndClear({ name, keys }) {
  const store = access.mesh.store(name);
  const scan = async (expected) => {
    let count = 0;
    for await (const _ of store.scan()) count++;
    if (count !== expected) throw new Error(`A scan gave ${count} of ${expected} records.`);
  };
  const [scanMs, clearMs] = [await timeOf(() => scan(keys)), await timeOf(() => store.clear())];
  await scan(0);
  return { 'Scan keys/s': (1000 * keys) / scanMs, 'Clear keys/s': (1000 * keys) / clearMs };
}

async function timeOf(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function files({ via = 'client', bytes, folder }) {
  const way = ways[via](access, 'unused');
  const [source, target] = ['in', 'out'].map((name) => join(folder, name));
  const [addsMs, fetchesMs] = [[], []];
  for (let run = 0; run < (bytes > 2 ** 24 ? 3 : 31); run++) {
    const contents = randomBytes(bytes);
    await writeFile(source, contents, { flush: true });
    const start = performance.now();
    const id = await way.add(source);
    addsMs.push(performance.now() - start);
    fetchesMs.push(await timeOf(() => way.fetch(id, target)));
    if (!contents.equals(await readFile(target))) throw new Error('The fetched file differs from its source.');
    await rm(target);
  }
  return { 'Add ms': median(addsMs), 'Fetch ms': median(fetchesMs) };
}

export function startWatchingLoop() {
  loop.reset();
  loop.enable();
}

export function stopWatchingLoop() {
  loop.disable();
  return { 'Median ms': loop.percentile(50) / 1e6, 'p99 ms': loop.percentile(99) / 1e6, 'Longest ms': loop.max / 1e6 };
}
