// Sends one huge file through five node processes, loses each of its first holders in turn, and reports the most
// memory that any process used. Linux only, since it reads /proc. It needs room for seven times the file.
// Usage: node bench/huge-file.js [GiB]

import { spawn } from 'node:child_process';
import { createCipheriv, createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { freeAddresses } from '../dist/cli/free-addresses.js';
import { connect } from '../dist/index.js';

const MiB = 2 ** 20;
const size = Number(process.argv[2] ?? 4) * 1024 * MiB;
const command = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'weftnet-huge-'));
const secret = randomBytes(32).toString('hex');
const seeds = await freeAddresses(5);
const runs = [];

function start(label, args) {
  const env = { PATH: process.env.PATH, WEFTNET_SECRET: secret, WEFTNET_SEEDS: seeds.join() };
  const child = spawn(process.execPath, [command, ...args], { cwd: folder, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const run = { label, child, peakMB: 0, cpuSeconds: 0, exited: once(child, 'exit') };
  runs.push(run);
  const failed = run.exited.then(([code]) =>
    code ? Promise.reject(new Error(`${label} failed.`)) : sleep(1e6, 0, { ref: false }),
  );
  return Promise.race([once(child.stdout, 'data'), failed]).then(([line]) => ({ ...JSON.parse(line), run }));
}

function sample() {
  for (const run of runs.filter(({ child }) => child.exitCode === null && child.signalCode === null)) {
    const [status, stat] = ['status', 'stat'].map((name) => readFileSync(`/proc/${run.child.pid}/${name}`, 'utf8'));
    const [user, system] = stat.split(' ').slice(13, 15).map(Number);
    run.peakMB = Math.max(run.peakMB, Math.round(Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0) * 1.024e-3));
    run.cpuSeconds = (user + system) / 100;
  }
}

async function timed(what, work) {
  const startMs = performance.now();
  const result = await work();
  console.log(`${what}: ${((performance.now() - startMs) / 1000).toFixed(1)} s`);
  return result;
}

async function expectSame(stream, digest) {
  const hash = createHash('sha256');
  for await (const bytes of stream) hash.update(bytes);
  if (hash.digest('hex') !== digest) throw new Error('The file came back different.');
}

async function writeSource(path) {
  const hash = createHash('sha256');
  const cipher = createCipheriv('aes-128-ctr', randomBytes(16), randomBytes(16));
  function* pieces() {
    for (let written = 0; written < size; written += MiB) {
      const piece = cipher.update(Buffer.alloc(MiB));
      hash.update(piece);
      yield piece;
    }
  }
  await writeFile(path, pieces());
  return hash.digest('hex');
}

process.on('exit', () => {
  for (const { child } of runs) child.kill('SIGKILL');
  rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
});
process.on('SIGINT', () => process.exit(130));
setInterval(sample, 100).unref();

const digest = await writeSource(join(folder, 'in'));
const serve = (listen, n) =>
  start(`node ${n}`, ['serve', '--json', '--log-level', 'warn', '--listen', listen, '--data-dir', `${n}`]);
const nodes = await Promise.all(seeds.map(serve));
const { id } = await timed('Added, with three copies', () => start('weftnet add', ['add', 'in', '--json']));
rmSync(join(folder, 'in'));

const client = await connect({ secret, seeds });
const holders = async () => (await client.files.stat(id)).holders.map((holder) => holder.id);
let living = nodes.length;
for (const first of await holders()) {
  const n = nodes.findIndex((node) => node.id === first);
  sample();
  nodes[n].run.child.kill('SIGKILL');
  await nodes[n].run.exited;
  rmSync(join(folder, `${n}`), { recursive: true });
  // The two nodes that are left at the end already have a copy each.
  if (--living < 3) break;
  await timed(`Killed node ${n}, until three copies again`, async () => {
    while ((await holders()).includes(first)) await sleep(250);
  });
  while ((await client.status()).underReplicated > 0) await sleep(500);
}
await client.close();

await timed('Fetched', () => start('weftnet fetch', ['fetch', id, 'out', '--json']));
await expectSame(createReadStream(join(folder, 'out'), { highWaterMark: MiB }), digest);
console.log('The file came back equal, with all its first holders gone.');
sample();
console.table(Object.fromEntries(runs.map(({ label, peakMB, cpuSeconds }) => [label, { peakMB, cpuSeconds }])));
process.exit();
