import type { Row } from '../experiment.ts';
import { rounded } from '../statistics.ts';
import { zipf } from './demands.ts';
import { Model, type ModelSettings } from './model.ts';
import { stepSeconds, Trial } from './trial.ts';

/** A Zipf load that rises to several times what all the nodes together can send. */
export async function overload(base: ModelSettings): Promise<{ rows: Row[]; overPeak: number; stale: number }> {
  const trial = new Trial(new Model(base, 'on'), zipf(10_000));
  const rows: { timesCapacity: number; answered: number }[] = [];
  for (const timesCapacity of [0.125, 0.25, 0.5, 1, 2, 5]) {
    const rate = timesCapacity * base.nodes * base.capacity;
    await trial.offer(rate, stepSeconds);
    rows.push({ timesCapacity, answered: (await trial.offer(rate, 1)).answered });
  }
  const answered = rows.map((row) => row.answered);
  return { rows, overPeak: rounded((answered.at(-1) as number) / Math.max(...answered)), stale: trial.stale };
}
