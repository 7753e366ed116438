import { defaultChordTuning } from '../../../overlays/chord/tuning.ts';
import { seriesOf } from '../../report/chart.ts';
import { World } from '../../world/world.ts';
import type { Experiment } from '../experiment.ts';
import { hostsToUse, latencyOf, measuredHosts, type RoundTrips } from '../round-trips.ts';
import { percentile } from '../statistics.ts';
import { paper, sizes, summarize } from './measures.ts';
import { type RingNode, SimulatedRing } from './ring.ts';

/** The lower end of each published range, measured on synthetic networks. */
const published = [
  { candidates: 1, medianStretch: 4.1 },
  { candidates: 16, medianStretch: 1.5 },
];

const settleMs = 30_000;

type Settings = {
  rtt: RoundTrips;
  nodes: number;
  lookups: number;
};

type Run = Record<'candidates' | 'medianStretch' | 'p90Stretch' | 'meanHops' | 'wrong', number>;

async function measure({ seed, rtt, nodes, lookups }: Settings & { seed: number }, candidates: number): Promise<Run> {
  const latencyMs = latencyOf(rtt);
  const between = (from: RingNode, to: RingNode): number => latencyMs(from.machine.host, to.machine.host);
  const ring = new SimulatedRing(new World({ seed, latencyMs }), { fingerCandidates: candidates });
  await ring.growTo(nodes);
  await ring.world.runFor(settleMs);
  const traces = await ring.lookUpMany(lookups);
  const stretches = traces.flatMap(({ origin, position, hops }) => {
    const successor = ring.successor(position);
    if (successor === origin) return [];
    return hops.reduce((sum, [from, to]) => sum + between(from, to), 0) / between(origin, successor);
  });
  const { meanHops, wrong } = summarize(traces);
  return {
    candidates,
    medianStretch: percentile(stretches, 50),
    p90Stretch: percentile(stretches, 90),
    meanHops,
    wrong,
  };
}

export const chordStretch: Experiment<Settings> = {
  summary: 'The latency of a route against the direct one, on measured round trips',
  parameters: { ...measuredHosts, lookups: sizes.lookups },

  async run(settings, onProgress) {
    const { rtt, lookups } = settings;
    const nodes = hostsToUse(rtt, settings.nodes);
    const choices = [1, 4, defaultChordTuning.fingerCandidates];
    const runs: Run[] = [];
    for (const candidates of choices) {
      runs.push(await measure({ ...settings, nodes }, candidates));
      onProgress(runs.length, choices.length);
    }
    return {
      fields: { nodes, lookups, ...runs.at(-1), runs },
      method:
        'One node on each host of the matrix runs the shipped RPC at default settings: 20 successors, and one finger ' +
        'for each interval. Stretch is the one-way latency of all the hops of a lookup, over the direct latency to ' +
        "the successor; it leaves out the time to open a connection. The paper's networks are synthetic, so its " +
        'figures show the trend and are not a like-for-like baseline.',
      charts: [
        {
          title: 'Median stretch',
          x: 'Candidates for each finger',
          y: 'Stretch',
          logX: true,
          published: seriesOf(`${paper}, the best of its networks`, published, 'candidates', 'medianStretch'),
          measured: [seriesOf('Weftnet', runs, 'candidates', 'medianStretch')],
        },
      ],
    };
  },
};
