import { seriesOf } from '../../report/chart.ts';
import { World } from '../../world/world.ts';
import { type Experiment, sweep } from '../experiment.ts';
import { LightNetwork } from '../light-link.ts';
import { rounded } from '../statistics.ts';
import { paper, paperTables, sizes, summarize } from './measures.ts';
import { SimulatedRing, type Trace } from './ring.ts';

/** Table III, for 1,000 nodes. */
const published = [0, 0, 2, 5, 6, 8, 16, 15].map((failuresPer10k, i) => ({ rate: (i + 1) / 20, failuresPer10k }));

const periodMs = 30_000;
const tuning = { ...paperTables, stabilizeMs: periodMs, fixFingersMs: periodMs, probeMs: periodMs, hopTimeoutMs: 500 };

type Settings = {
  nodes: number;
  lookups: number;
  rate: number[];
};

type Run = Record<'rate' | 'failuresPer10k' | 'meanHops' | 'meanTimeouts' | 'joins' | 'leaves', number>;

/** Repeats the work at random, so many times a second on average, for as long as the world runs. */
function poisson(world: World, perSecond: number, work: () => Promise<unknown>, fail: (error: unknown) => void): void {
  world.clock.after(world.random.gap(1000) / perSecond, () => {
    poisson(world, perSecond, work, fail);
    work().catch(fail);
  });
}

async function churn(ring: SimulatedRing, rate: number, lookups: number, onLookup: () => void): Promise<Run> {
  const { world } = ring;
  const traces: Trace[] = [];
  const changes = { joins: 0, leaves: 0 };
  const enough = new Promise<void>((resolve, reject) => {
    const join = (): Promise<number> => ring.join().then(() => changes.joins++);
    const leave = async (): Promise<unknown> =>
      ring.members.length > 1 && ring.leave(ring.anyMember()).then(() => changes.leaves++);
    const lookUp = async (): Promise<void> => {
      const trace = await ring.lookUp();
      // Nobody is left to hear the answer.
      if (trace.origin.tasks.stopped) return;
      onLookup();
      if (traces.push(trace) === lookups) resolve();
    };
    if (rate > 0) for (const change of [join, leave]) poisson(world, rate, change, reject);
    poisson(world, 1, lookUp, reject);
  });
  await world.run(enough, Number.POSITIVE_INFINITY);
  const { wrong, ...means } = summarize(traces);
  return { rate, failuresPer10k: rounded((10_000 * wrong) / traces.length), ...means, ...changes };
}

export const chordChurn: Experiment<Settings> = {
  summary: 'Lookups while nodes keep joining and leaving',
  parameters: { ...sizes, rate: sweep('joins a second, and as many leaves', 0.4, 10) },

  async run({ seed, nodes, lookups, rate }, onProgress) {
    const runs: Run[] = [];
    let done = 0;
    for (const perSecond of rate) {
      const world = new World({ seed });
      const ring = new SimulatedRing(world, tuning, new LightNetwork(world, 50, tuning.hopTimeoutMs));
      await ring.growTo(nodes);
      await world.runFor(2 * periodMs);
      runs.push(await churn(ring, perSecond, lookups, () => onProgress(++done, lookups * rate.length)));
    }
    return {
      fields: { nodes, lookups, ...runs.at(-1), runs },
      method:
        'Joins, voluntary leaves and one lookup a second arrive at random, over light links of 50 ms with a 500 ms ' +
        "timeout and the paper's tables. Nodes stabilize every 27 to 33 s, where the paper's do every 15 to 45 s; " +
        "unlike the paper's, they also pass on a change when it happens. A lookup fails if it ends in an error, or " +
        "if its answer is not the key's successor at the moment when it gets back.",
      charts: [
        {
          title: 'Failed lookups under churn',
          x: 'Joins a second, and as many leaves',
          y: 'Failures in 10,000',
          published: seriesOf(`${paper}, Table III`, published, 'rate', 'failuresPer10k'),
          measured: [seriesOf('Weftnet', runs, 'rate', 'failuresPer10k')],
        },
      ],
    };
  },
};
