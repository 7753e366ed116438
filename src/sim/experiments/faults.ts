import { faultNames } from '../faults/nemesis.ts';
import { type FaultReport, faultsForMs, restWithinMs, runFaults, serveWithinMs } from '../faults/run.ts';
import { count, type Experiment, type Row } from './experiment.ts';
import { percentile } from './statistics.ts';

/** From this many seeds on, a kind of event that never happened means that the runs have lost their bite. */
const seedsToSeeEverything = 50;

export const faults: Experiment<{ seeds: number; history: string }> = {
  summary: 'Check the store through crashes, partitions and churn',
  parameters: {
    seeds: count('how many runs, from --seed on', 20),
    history: {
      description: "write the last run's history here, as JSON Lines",
      takes: 'path',
      default: '',
      parse: String,
    },
  },

  async run({ seed: first, seeds, history }, onProgress) {
    const totals: Record<string, number> = {};
    const struck = new Map(faultNames.map((fault) => [fault, 0]));
    const failures: Row[] = [];
    const servedAfterMs: number[] = [];
    const restedAfterMs: number[] = [];
    let last: FaultReport | undefined;
    for (let seed = first; seed < first + seeds; seed++) {
      last = await runFaults(seed);
      for (const [name, times] of Object.entries(last.counts)) totals[name] = (totals[name] ?? 0) + times;
      for (const { fault } of last.timeline) struck.set(fault, (struck.get(fault) ?? 0) + 1);
      const [violation] = last.violations;
      if (violation) failures.push({ replay: `weftnet sim faults --seed ${seed} --seeds 1`, violation });
      servedAfterMs.push(last.servedAfterMs);
      restedAfterMs.push(last.restedAfterMs);
      onProgress(servedAfterMs.length, seeds);
    }
    const report = last as FaultReport;
    const missing = [...Object.entries(totals), ...struck].filter(([, times]) => times === 0).map(([name]) => name);
    const isToothless = seeds >= seedsToSeeEverything ? missing.length > 0 : totals.acknowledged === 0;
    const complaints = failures.map(({ replay, violation }) => `${violation}\nReplay it: ${replay}`);
    if (isToothless) complaints.push(`These runs prove too little, since they had no ${missing.join(', ')}.`);
    const spread = (name: string, times: number[]) => ({
      name,
      points: [10, 25, 50, 75, 90, 99, 100].map((x) => ({ x, y: percentile(times, x) / 1000 })),
    });
    return {
      fields: {
        histories: seeds,
        violations: failures.length,
        ...totals,
        slowestToServeMs: percentile(servedAfterMs, 100),
        slowestToRestMs: percentile(restedAfterMs, 100),
        faults: seeds === 1 ? report.timeline : [...struck].map(([fault, times]) => ({ fault, times })),
        ...(failures.length > 0 && { failures }),
      },
      method:
        `Each seed founds a mesh of one to five nodes with tiny shards, and works it through nodes and clients for ` +
        `${faultsForMs / 1000} s of faults. Every shard must then serve within ${serveWithinMs / 1000} s, and the mesh ` +
        `must be fully repaired within ${restWithinMs / 1000} s.`,
      charts: [
        {
          title: 'Recovery after the faults end',
          x: 'Percentile of runs',
          y: 'Seconds',
          measured: [spread('Every shard serves', servedAfterMs), spread('Fully repaired', restedAfterMs)],
        },
      ],
      files: history ? { [history]: report.history.toJsonLines() } : {},
      failure: complaints.join('\n') || undefined,
    };
  },
};
