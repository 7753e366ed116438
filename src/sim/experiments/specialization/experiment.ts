import { WeftnetError } from '../../../core/errors.ts';
import { count, type Experiment, type Row } from '../experiment.ts';
import { adaptation } from './adaptation.ts';
import { type Demand, flashCrowd, hotSet, movingSpot, replay, zipf } from './demands.ts';
import { type Mode, Model, type ModelSettings } from './model.ts';
import { overload } from './overload.ts';
import { maxQueueMs, smallMessageCost } from './station.ts';
import { enough, growth, inTimeMs, stepSeconds, Trial, writeEveryMs } from './trial.ts';

type Settings = {
  nodes: number;
  capacity: number;
  trace: string[];
  scenarios: string[];
};

interface Scenario {
  demand(settings: Settings): Demand;
  /** Where the ramp starts, in nodes' worth of capacity on a mesh of 100. */
  readonly from: number;
  readonly hasSlowNodes?: boolean;
}

const cacheKeys = 16;
const modes: readonly Mode[] = ['off', 'random', 'on', 'own'];

const ramps: Record<string, Scenario> = {
  trace: { demand: ({ trace }) => replay(trace), from: 20 },
  flash: { demand: flashCrowd, from: 0.75 },
  zipf: { demand: () => zipf(10_000), from: 7 },
  moving: { demand: () => movingSpot(8, 1, 2000), from: 2 },
  'hot-set': { demand: ({ nodes }) => hotSet(6 * cacheKeys, nodes), from: 2.5 },
  slow: { demand: () => zipf(10_000), from: 1.5, hasSlowNodes: true },
};
const names = [...Object.keys(ramps), 'adaptation', 'overload'];

function parseScenarios(text: string): string[] {
  if (text.split(',').every((name) => names.includes(name))) return text.split(',');
  throw new WeftnetError('INVALID_ARGUMENT', `Give some of ${names.join(', ')}, separated by commas.`);
}

export const specialization: Experiment<Settings> = {
  summary: 'Measure what copies of hot records gain, beside none and beside random ones',
  parameters: {
    nodes: count('how many nodes', 100, 8),
    capacity: count('records that a node can send in a second', 200, 50),
    trace: {
      description: 'reads to replay, one key a line; without it, that scenario is left out',
      takes: 'file',
      default: '',
      parse: (text) => text.split(/\r?\n/).filter(Boolean),
    },
    scenarios: { description: 'which to run', takes: 'names', default: names.join(), parse: parseScenarios },
  },

  async run(settings, onProgress) {
    const { seed, nodes, capacity, trace } = settings;
    const base: ModelSettings = {
      seed,
      nodes,
      capacity,
      cacheKeys,
      readers: Math.ceil(nodes / 2),
      hasSlowNodes: false,
    };
    const wanted = settings.scenarios.filter((name) => name !== 'trace' || trace.length > 0);
    const rows: Row[] = [];
    let stale = 0;
    for (const [done, name] of wanted.entries()) {
      const scenario = ramps[name];
      for (const mode of scenario ? modes : []) {
        const { demand, from, hasSlowNodes = false } = scenario as Scenario;
        const trial = new Trial(new Model({ ...base, hasSlowNodes }, mode), demand(settings));
        const best = await trial.goodput(from * capacity * Math.min(1, nodes / 100), nodes * capacity);
        const { offered = 0, p99Ms = 0, busiestShare = 0 } = best ?? {};
        rows.push({ scenario: name, mode, goodput: offered, p99Ms, busiestPercent: busiestShare });
        stale += trial.stale;
      }
      onProgress(done, wanted.length);
    }
    const adapted = wanted.includes('adaptation') ? await adaptation(base) : undefined;
    const overloaded = wanted.includes('overload') ? await overload(base) : undefined;
    stale += (adapted?.stale ?? 0) + (overloaded?.stale ?? 0);
    const first = (mode: Mode): number => Number(rows.find((row) => row.mode === mode)?.goodput ?? 0);
    const goodputs = { goodput: first('on'), goodputOff: first('off'), goodputRandom: first('random') };
    return {
      fields: {
        ...(rows.length > 0 && { ...goodputs, goodputOwnCopies: first('own'), scenarios: rows }),
        ...adapted?.fields,
        ...(overloaded && { overloadOverPeak: overloaded.overPeak, overload: overloaded.rows }),
        stale,
      },
      method:
        `The shipped overlay, lender, specialists and readers run over modelled links, with no Raft, encoding or ` +
        `heartbeats. Each of ${nodes} nodes sends ${capacity} records a second, spends ${smallMessageCost} of that on ` +
        `any other message, queues ${maxQueueMs} ms of work and holds ${cacheKeys} copies. The load rises by ` +
        `${Math.round(100 * (growth - 1))}% every ${stepSeconds} s, up to the whole mesh's capacity, and goodput is the ` +
        `highest at which ${100 * enough}% of reads are answered within ${inTimeMs} ms. A key that is being read is ` +
        `written every ${writeEveryMs / 1000} s. The goodput fields are those of the first scenario.`,
      charts: adapted?.charts ?? [],
      failure: stale > 0 ? `${stale} reads were stale.` : undefined,
    };
  },
};
