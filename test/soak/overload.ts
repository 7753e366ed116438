// Offers three real nodes five times what they can answer, and sees whether they keep answering and stay members.
// Usage: npm run overload [-- get|put|call]. It needs Linux and two cores.
import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freeAddresses } from '../../src/cli/free-addresses.ts';
import { unanswered } from '../../src/core/errors.ts';
import { connect } from '../../src/index.ts';
import { Member } from './member.ts';

const factor = 5;
/** The peak is measured only roughly, so more is offered. */
const margin = 1.3;
const leastShareOfPeak = 0.8;
const clientCount = 4;
const callersAtPeak = 1024;
/** By then a request that only waited in a queue has run out of time. */
const settleSeconds = 11;
const measureSeconds = 5;

// Most requests fail here, and this process needs its time for sending them.
Error.stackTraceLimit = 0;

// Its own work must not take from the nodes' capacity.
execFileSync('taskset', ['-apc', '1', String(process.pid)]);

const requests = {
  get: (client, key) => client.store('s').get(key),
  put: (client, key) => client.store('s').put(key, key),
  call: (client, key) => client.call(key, 'compute', 1),
};

const busyLoops = { get: 6, put: 3, call: 0 };

/** Sends one kind of request, through the clients in turn, and each for a key of its own. */
class Load {
  private sent = 0;
  private answered = 0;

  constructor(
    private readonly clients,
    private readonly request,
  ) {}

  /** Each caller waits for its answer, so the nodes set the pace. */
  async peak(): Promise<number> {
    let isOver = false;
    const callers = Array.from({ length: callersAtPeak }, async () => {
      while (!isOver) await this.send();
    });
    const { answered } = await this.rates(8);
    isOver = true;
    await Promise.all(callers);
    return answered;
  }

  async offer(perSecond: number) {
    const startedAt = performance.now();
    const before = this.sent;
    const timer = setInterval(() => {
      const due = ((performance.now() - startedAt) * perSecond) / 1000 - (this.sent - before);
      // A process that has fallen behind must still get to read its answers.
      for (let left = Math.min(due, perSecond / 4); left > 0; left--) this.send();
    }, 5);
    return this.rates(settleSeconds).finally(() => clearInterval(timer));
  }

  private async rates(afterSeconds: number) {
    await sleep(1000 * afterSeconds);
    const [sent, answered, since] = [this.sent, this.answered, performance.now()];
    await sleep(1000 * measureSeconds);
    const perSecond = (count) => Math.round((1000 * count) / (performance.now() - since));
    return { offered: perSecond(this.sent - sent), answered: perSecond(this.answered - answered) };
  }

  private send(): Promise<unknown> {
    const client = this.clients[this.sent % this.clients.length];
    return this.request(client, `key/${this.sent++}`).then(() => this.answered++, unanswered);
  }
}

async function overload(request, busyLoops) {
  const folder = mkdtempSync(join(tmpdir(), 'weftnet-overload-'));
  const secret = randomBytes(32).toString('hex');
  const seeds = await freeAddresses(3);
  // The nodes lose their compiler and share a core with busy loops, so that one process can offer far more than they can do.
  const command = ['taskset', '-c', '0', process.execPath, '--jitless'];
  const spin =
    "process.on('disconnect', process.exit); setInterval(() => { for (const end = Date.now() + 100; Date.now() < end; ); })";
  const spinners = [];
  const members = seeds.map(
    (listen, at) => new Member(listen, secret, { listen, seeds, dataDir: join(folder, `${at}`) }, command),
  );
  const clients = [];
  try {
    for (const member of members) member.start();
    await Promise.all(members.map((member) => once(member, 'ready')));
    while (clients.length < clientCount) clients.push(await connect({ seeds, secret }));
    await clients[0].store('s').put('first', 1);
    const stdio = ['ignore', 'ignore', 'ignore', 'ipc'];
    while (spinners.length < busyLoops)
      spinners.push(spawn(command[0], [...command.slice(1, -1), '-e', spin], { stdio }));
    const load = new Load(clients, request);
    const peak = await load.peak();
    const seen = { down: 0, lost: 0, exit: 0 };
    for (const member of members) for (const event in seen) member.on(event, () => seen[event]++);
    const rates = await load.offer(margin * factor * peak);
    return { peak, ...rates, declaredDead: seen.down, ownershipsLost: seen.lost, crashes: seen.exit };
  } finally {
    for (const spinner of spinners) spinner.kill();
    await Promise.all([...members.map((member) => member.kill()), ...clients.map((client) => client.close())]);
    rmSync(folder, { recursive: true });
  }
}

for (const name of process.argv[2] ? [process.argv[2]] : Object.keys(requests)) {
  if (!Object.hasOwn(requests, name)) throw new Error(`Name one of ${Object.keys(requests).join(', ')}.`);
  const found = await overload(requests[name], busyLoops[name]);
  console.log(name, JSON.stringify(found));
  const wasOffered = found.offered >= factor * Math.max(found.peak, found.answered);
  if (!wasOffered) console.log(`This process could not offer ${factor} times the peak, so the run proves nothing.`);
  if (!wasOffered || found.answered < leastShareOfPeak * found.peak || found.declaredDead + found.crashes > 0)
    process.exitCode = 1;
}
