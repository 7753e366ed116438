import type { Series } from '../../report/chart.ts';
import { count, type Experiment } from '../experiment.ts';
import { hostsToUse, measuredHosts } from '../round-trips.ts';
import { mean, percentile, rounded } from '../statistics.ts';
import { type Settings, Trial } from './trial.ts';

const percents = [10, 25, 50, 75, 90];

export const tapestry: Experiment<Settings> = {
  summary: 'The way to the nearest copy, and recovery from failures',
  parameters: {
    ...measuredHosts,
    objects: count('how many are published', 500),
    copies: count('publishers of each object', 3),
  },

  async run(settings, onProgress) {
    const nodes = hostsToUse(settings.rtt, settings.nodes);
    const trial = new Trial({ ...settings, nodes });
    await trial.build();
    onProgress(1, 4);
    const splitBefore = await trial.splitRoots();
    const { stretches, hops, missed } = await trial.stretches();
    onProgress(2, 4);
    const recovery = await trial.recovery();
    const splitAfter = await trial.splitRoots();
    onProgress(3, 4);
    const baseline = await trial.baselineStretches();
    onProgress(4, 4);
    const curve = (name: string, values: number[]): Series => ({
      name,
      points: percents.map((x) => ({ x, y: percentile(values, x) })),
    });
    return {
      fields: {
        nodes,
        objects: settings.objects,
        copies: settings.copies,
        meanHops: mean(hops),
        log16Nodes: rounded(Math.log2(nodes) / 4),
        medianStretch: percentile(stretches, 50),
        p90Stretch: percentile(stretches, 90),
        baselineMedianStretch: percentile(baseline, 50),
        baselineP90Stretch: percentile(baseline, 90),
        splitRoots: splitBefore + splitAfter,
        missed: missed + (recovery.at(-1)?.missed as number),
        recovery,
      },
      method:
        'One node on each host of the matrix runs the shipped Tapestry and RPC at default settings; the mesh grows by ' +
        'concurrent joins, a quarter at a time. Stretch is the one-way latency of all the hops of a locate, the last one to the ' +
        'holder included, over the direct latency to the nearest copy; it leaves out the time to open a connection. ' +
        "The baseline keeps the pointer only at the key's Chord successor. Then a fifth of the nodes lose power at " +
        'once. "missed" counts locates that found nothing before that and 30 s after it, and "splitRoots" the keys ' +
        'that are not routed to one root from every node at those times.',
      charts: [
        {
          title: 'Stretch to the nearest copy',
          x: 'Percentile of locates',
          y: 'Stretch',
          measured: [curve('Tapestry', stretches), curve('Pointer at the Chord successor', baseline)],
        },
      ],
    };
  },
};
