// Runs the simulator's workloads and checkers against real processes, through real faults.
// Usage: npm run chaos [-- --minutes 2 --seed 1 --pause 1000]
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { connect } from '../../src/index.ts';
import { Dice } from '../../src/sim/faults/dice.ts';
import { passBallast, passesToFillCaches } from './ballast.ts';
import { Cluster } from './cluster.ts';
import { Levels } from './levels.ts';
import { Rounds } from './rounds.ts';

/** Before that, nodes are still compiling their code and filling their tables of retries. */
const leastMinutesToLevel = 20;
const startWithinMs = 60_000;

const { values: flags } = parseArgs({
  options: {
    minutes: { type: 'string', default: '2' },
    seed: { type: 'string', default: String(randomInt(1, 1e6)) },
    pause: { type: 'string', default: '1000' },
  },
});
for (const [flag, text] of Object.entries(flags))
  if (!(Number(text) > 0)) throw new Error(`--${flag} takes a number above 0, not ${text}.`);
const minutes = Number(flags.minutes);

const violations: string[] = [];
const levels = new Levels();
const cluster = new Cluster((what) => violations.push(what));
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => cluster.close().then(() => process.exit(1)));
for (const { host, member, isMortal } of cluster.seats)
  member.on('sample', (used) => levels.add(host.name, { ...(!isMortal && used), disk: host.diskBytes }));

try {
  console.log(`Seed ${flags.seed}`);
  const signal = AbortSignal.timeout(startWithinMs);
  await Promise.all(cluster.seats.map(({ member }) => once(member, 'ready', { signal })));
  const { seeds, secret } = cluster;
  const clients = await Promise.all([0, 1, 2].map(() => connect({ seeds, secret })));
  const callers = clients.map((client, index) => ({ process: `client ${index}`, client }));
  const rounds = new Rounds(cluster, callers, new Dice(flags.seed), Number(flags.pause), violations);
  await passBallast(clients[0], passesToFillCaches);
  const endsAt = performance.now() + 60_000 * minutes;
  for (let round = 1; performance.now() < endsAt && violations.length === 0; round++) {
    const counts = await rounds.play();
    console.log(`Round ${round}: ${JSON.stringify(counts)}`);
    if (violations.length === 0) await passBallast(clients[0], 1);
    globalThis.gc();
    levels.add('clients', { live: process.memoryUsage().heapUsed + process.memoryUsage().external });
  }
  console.log('Faults:', { ...rounds.nemesis.counts, fullDisksMet: cluster.fullDisksMet });
  console.log('Medians of each third of the run:', levels.thirds);
  if (minutes < leastMinutesToLevel) console.log(`Levels are judged only from ${leastMinutesToLevel} minutes on.`);
  else if (violations.length === 0) violations.push(...levels.check());
} finally {
  await cluster.close();
  console.log(violations.slice(0, 20).join('\n'));
}
console.log(`${violations.length} violations`);
process.exit(violations.length > 0 ? 1 : 0);
