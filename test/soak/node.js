// One node of the built package, which reports what happens to it, a JSON value a line.
// It is plain JavaScript so that no loader adds to the time of a restart, or to the memory that is measured.
import { readdirSync, writeSync } from 'node:fs';
import { createNode } from '../../dist/index.js';

const sampleEveryMs = 5000;

// Written before the process goes on, so that a report is out even if a kill comes next.
const report = (event, fields) => writeSync(1, `${JSON.stringify({ event, ...fields })}\n`);
const now = () => Number(process.hrtime.bigint()) / 1e6;
const complain = ({ err }, message) => err && report('complaint', { text: `${message}: ${err.code} ${err.stack}` });

const handlers = {
  visit({ key, fence, node }, number) {
    report('visit', { key, fence, number, id: node.id, at: now() });
    return number % 2 ? fence : new Promise((resolve) => setTimeout(resolve, number % 500, fence));
  },
  compute(_, forMs) {
    for (const until = now() + forMs; now() < until; );
  },
};

const logger = { debug() {}, info() {}, warn: complain, error: complain };
const node = await createNode({ ...JSON.parse(process.argv[2]), handlers, logger });
node.shards.host.peers.onDown(({ address }) => report('down', { address }));
node.on('ownership', ({ type }) => report(type));
report('ready');

function sample() {
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  const handles = readdirSync('/proc/self/fd').length;
  report('sample', { live: heapUsed + external, resident: rss, handles });
}
if (globalThis.gc) setInterval(sample, sampleEveryMs);
// Whoever started it has gone.
process.stdin.on('end', () => process.exit()).resume();
