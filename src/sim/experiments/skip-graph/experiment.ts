import { type Chart, seriesOf } from '../../report/chart.ts';
import { SeededRandom } from '../../world/random.ts';
import { count, type Experiment, type OnProgress } from '../experiment.ts';
import { mean, percentile, rounded } from '../statistics.ts';
import { SimulatedGraph, type Trace } from './graph.ts';

const smallestGraph = 10;
const failures = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
/** Aspnes and Shah found almost every working node still connected up to here. */
const publishedFailure = 0.6;

type Stage = Record<'buckets' | 'meanHops' | 'p99Hops' | 'targetHops' | 'insertMessages' | 'wrong', number>;
type Damage = Record<'fail' | 'connectedPercent' | 'reachedPercent' | 'meanHops' | 'wrong', number>;

const hopsOf = (traces: readonly Trace[]): number[] => traces.map(({ hops }) => hops);
const ending = (traces: readonly Trace[], outcome: Trace['outcome']): Trace[] =>
  traces.filter((trace) => trace.outcome === outcome);

async function grow(
  graph: SimulatedGraph,
  buckets: number,
  searches: number,
  onProgress: OnProgress,
): Promise<Stage[]> {
  const stages: Stage[] = [];
  for (let tenths = Math.max(0, Math.floor(Math.log10(buckets / smallestGraph))); tenths >= 0; tenths--) {
    const size = Math.round(buckets / 10 ** tenths);
    const insertions: number[] = [];
    while (graph.size < size) {
      insertions.push(await graph.split());
      onProgress(graph.size, buckets);
    }
    const traces = await graph.searches(searches);
    stages.push({
      buckets: size,
      meanHops: mean(hopsOf(traces)),
      p99Hops: percentile(hopsOf(traces), 99),
      targetHops: rounded(Math.log2(size) + 2),
      insertMessages: mean(insertions.slice(-Math.ceil(size / 5))),
      wrong: searches - ending(traces, 'right').length,
    });
  }
  return stages;
}

async function damage(graph: SimulatedGraph, fail: number, searches: number): Promise<Damage> {
  graph.fail(fail);
  const traces = await graph.searches(searches);
  return {
    fail,
    connectedPercent: rounded(100 * graph.connected()),
    reachedPercent: rounded((100 * ending(traces, 'right').length) / searches),
    meanHops: mean(hopsOf(traces)),
    wrong: ending(traces, 'wrong').length,
  };
}

function chartsOf(stages: Stage[], failed: Damage[]): Chart[] {
  const bySize = { x: 'Buckets', logX: true };
  return [
    {
      ...bySize,
      title: 'Mean steps of a search',
      y: 'Steps',
      published: seriesOf('log₂n + 2', stages, 'buckets', 'targetHops'),
      measured: [seriesOf('Weftnet', stages, 'buckets', 'meanHops')],
    },
    {
      ...bySize,
      title: 'Messages for one insertion',
      y: 'Messages',
      measured: [seriesOf('Weftnet (a straight line is log n)', stages, 'buckets', 'insertMessages')],
    },
    {
      title: 'After failures, with no repair',
      x: 'Fraction of buckets that failed',
      y: 'Percent',
      measured: [
        seriesOf('Working buckets still connected', failed, 'fail', 'connectedPercent'),
        seriesOf('Searches between them that arrive', failed, 'fail', 'reachedPercent'),
      ],
    },
  ];
}

export const skipGraph: Experiment<{ buckets: number; searches: number }> = {
  summary: 'Search, insertion and connectivity in the skip graph',
  parameters: { buckets: count('how many buckets', 10_000, 2), searches: count('searches for each figure', 2000) },

  async run({ seed, buckets, searches }, onProgress) {
    const graph = await SimulatedGraph.found(new SeededRandom(seed));
    const stages = await grow(graph, buckets, searches, onProgress);
    const failed: Damage[] = [];
    for (const fail of failures) failed.push(await damage(graph, fail, searches));
    const wrong = [...stages, ...failed].reduce((sum, row) => sum + row.wrong, 0);
    const { connectedPercent } = failed[failures.indexOf(publishedFailure)] as Damage;
    return {
      fields: { ...stages.at(-1), wrong, searches, fail: publishedFailure, connectedPercent, stages, failed },
      method:
        'Buckets split at random keys, one at a time, over links in memory, and nothing is ever repaired. A search ' +
        'goes between two random buckets with nothing cached, and every question is a step: the first, the last and ' +
        'those to failed buckets. Insert messages are questions and answers, as the mean over the newest fifth of ' +
        'the buckets; the buddy is the bucket that was split, where the paper starts anywhere and searches first. ' +
        'Then each bucket but the first fails with the given probability. Aspnes and Shah (2003) found almost all ' +
        'the rest still connected at 0.6. A search gives up after a few detours, so fewer arrive than are connected.',
      charts: chartsOf(stages, failed),
    };
  },
};
