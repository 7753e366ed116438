import { type Chart, seriesOf } from '../../report/chart.ts';
import { World } from '../../world/world.ts';
import { count, type Experiment, sweep } from '../experiment.ts';
import { LightNetwork } from '../light-link.ts';
import { hourlyUpkeep, hourMs, paper, paperTables, sizes, summarize } from './measures.ts';
import { SimulatedRing } from './ring.ts';

/** Table II, for 1,000 nodes. */
const published = [
  { fail: 0, meanHops: 3.84, meanTimeouts: 0 },
  { fail: 0.1, meanHops: 4.03, meanTimeouts: 0.6 },
  { fail: 0.2, meanHops: 4.22, meanTimeouts: 1.17 },
  { fail: 0.3, meanHops: 4.44, meanTimeouts: 2.02 },
  { fail: 0.4, meanHops: 4.69, meanTimeouts: 3.23 },
  { fail: 0.5, meanHops: 5.09, meanTimeouts: 5.1 },
];

type Run = { fail: number } & ReturnType<typeof summarize>;

async function atDefaults(seed: number, nodes: number): Promise<SimulatedRing> {
  const ring = new SimulatedRing(new World({ seed, latencyMs: 1 }), {});
  await ring.growTo(nodes);
  await ring.world.runFor(3000);
  return ring;
}

/** Lookups give up on a hop so much sooner than a call fails that they are all routed before anyone is evicted. */
async function withoutEviction(seed: number, nodes: number): Promise<SimulatedRing> {
  const world = new World({ seed });
  const tuning = { ...paperTables, ...hourlyUpkeep, hopTimeoutMs: 10 };
  const ring = new SimulatedRing(world, tuning, new LightNetwork(world, 1, 4000));
  await ring.growTo(nodes);
  await world.runFor(1.2 * hourMs);
  return ring;
}

async function measure(ring: SimulatedRing, fail: number, lookups: number, spreadMs = 0): Promise<Run> {
  for (let left = Math.floor(fail * ring.members.length); left > 0; left--) ring.fail(ring.anyMember());
  return { fail, ...summarize(await ring.lookUpMany(lookups, spreadMs)) };
}

export const chordFailures: Experiment<{ nodes: number; lookups: number; fail: number[]; spread: number }> = {
  summary: 'Lookups straight after many nodes fail at once',
  parameters: {
    ...sizes,
    fail: sweep('the fraction of nodes that fail', 0.5, 0.9),
    spread: count('the seconds over which the lookups start, at default settings', 0, 0),
  },

  async run({ seed, nodes, lookups, fail, spread }, onProgress) {
    const defaultSettings: Run[] = [];
    const paperSettings: Omit<Run, 'meanMs'>[] = [];
    for (const fraction of fail) {
      const { meanMs: _, ...untimed } = await measure(await withoutEviction(seed, nodes), fraction, lookups);
      paperSettings.push(untimed);
      defaultSettings.push(await measure(await atDefaults(seed, nodes), fraction, lookups, 1000 * spread));
      onProgress(defaultSettings.length, fail.length);
    }
    const chart = (title: string, y: string, field: 'meanHops' | 'meanTimeouts'): Chart => ({
      title,
      x: 'Fraction of nodes that failed',
      y,
      published: seriesOf(`${paper}, Table II`, published, 'fail', field),
      measured: [
        seriesOf('Weftnet, default settings', defaultSettings, 'fail', field),
        seriesOf("Weftnet, the paper's tables, nobody evicted", paperSettings, 'fail', field),
      ],
    });
    return {
      fields: { nodes, lookups, spread, ...defaultSettings.at(-1), defaultSettings, paperSettings },
      method:
        'The nodes lose power together, and every lookup starts at that instant unless they are spread. A timeout is ' +
        'a lookup sent to a dead node. ' +
        'At default settings the nodes run the shipped RPC, and repair while the lookups are under way. ' +
        "With the paper's tables they use light links, and evict nobody until every lookup has been routed. " +
        "In both, unlike the paper's, a node avoids peers that it has just found silent, so lookups help each other: " +
        'with fewer lookups, each meets more timeouts.',
      charts: [
        chart('Mean path length', 'Hops', 'meanHops'),
        chart('Timeouts in a lookup', 'Timeouts', 'meanTimeouts'),
      ],
    };
  },
};
