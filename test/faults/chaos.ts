// Runs the simulator's workloads and checks against real processes, while killing and freezing them.
// Usage: npm run chaos [-- --seconds 60 --seed 1 --history file.jsonl]
import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { connect } from '../../src/index.ts';
import { History } from '../../src/sim/check/history.ts';
import { Dice } from '../../src/sim/faults/dice.ts';
import { Traffic } from '../../src/sim/faults/traffic.ts';
import { type NodeProcess, Sandbox } from '../support/processes.ts';

const { values: flags } = parseArgs({
  options: {
    seconds: { type: 'string', default: '60' },
    seed: { type: 'string', default: String(randomInt(1e6)) },
    history: { type: 'string' },
  },
});
if (!(Number(flags.seconds) > 0)) throw new Error(`--seconds takes a number above 0, not ${flags.seconds}.`);
const repairWithinMs = 60_000;

const dice = new Dice(flags.seed);
const sandbox = new Sandbox();
const history = new History(() => performance.now());
const violations: string[] = [];
const signals = { SIGKILL: 0, SIGSTOP: 0 };
const traffic = new Traffic(
  { history, dice: new Dice(`work ${flags.seed}`), valueBytes: 100 },
  (what) => violations.push(what),
  50,
);

async function strike(node: NodeProcess, signal: keyof typeof signals, forMs: number): Promise<void> {
  const { child, stderr } = node.run;
  if (child.exitCode !== null) violations.push(`node error: ${node.address} exited by itself: ${stderr}`);
  signals[signal]++;
  child.kill(signal);
  await sleep(forMs);
  if (signal === 'SIGSTOP') child.kill('SIGCONT');
  // It may be killed again before it is ready. One that stays away shows in the last status.
  else node.restart().catch(() => {});
}

async function wreakHavoc(nodes: NodeProcess[], endsAt: number): Promise<void> {
  while (performance.now() < endsAt) {
    const first = dice.below(nodes.length);
    const struck = [...nodes, ...nodes].slice(first, first + dice.pick([1, 1, 1, 2, 2, nodes.length]));
    // The longer outages outlast the delay after which a node's copies are made anew.
    const forMs = dice.chance(0.1) ? 12_000 : dice.scale(200, 5000);
    await Promise.all(struck.map((node) => strike(node, dice.pick(['SIGKILL', 'SIGSTOP'] as const), forMs)));
    await sleep(dice.scale(500, 4000));
  }
}

async function untilRepaired(client, nodes: number): Promise<void> {
  for (const endsAt = performance.now() + repairWithinMs; ; await sleep(500)) {
    const status = await client.status({ timeoutMs: repairWithinMs });
    if (status.nodes === nodes && status.unavailable + status.underReplicated === 0) return;
    if (performance.now() > endsAt) return void violations.push(`no rest: ${status.nodes} nodes. ${status.summary}`);
  }
}

// A frozen process would outlive an interrupted run.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => sandbox.close().then(() => process.exit(1)));
try {
  const nodes = await sandbox.serve(5);
  const clients = await Promise.all([0, 1, 2].map(() => connect({ seeds: sandbox.seeds, secret: sandbox.secret })));
  const callers = clients.map((client, index) => ({ process: `client ${index}`, client }));
  for (const { process, client } of callers) traffic.drive(process, client);
  await wreakHavoc(nodes, performance.now() + Number(flags.seconds) * 1000);
  await untilRepaired(clients[0], nodes.length);
  traffic.stop();
  await traffic.finish(callers);
  await Promise.all(clients.map((client) => client.close()));
} finally {
  await sandbox.close();
}

if (flags.history) writeFileSync(flags.history, history.toJsonLines());
violations.push(...traffic.check());
console.log({ seed: flags.seed, ...signals, ...history.outcomes, violations });
process.exitCode = violations.length > 0 ? 1 : 0;
