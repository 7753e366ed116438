import type { Dice } from '../dice.ts';
import { broadcastsWorkload } from './broadcasts.ts';
import { countersWorkload } from './counters.ts';
import { filesWorkload } from './files.ts';
import { hotRecordsWorkload } from './hot-records.ts';
import { loadsWorkload } from './loads.ts';
import { orderedWorkload } from './ordered.ts';
import { ownersWorkload } from './owners.ts';
import { recordsWorkload } from './records.ts';
import { watchesWorkload } from './watches.ts';
import type { WorkloadFactory } from './workload.ts';

const features = [
  broadcastsWorkload,
  countersWorkload,
  filesWorkload,
  hotRecordsWorkload,
  loadsWorkload,
  watchesWorkload,
];

/** Those that need nothing but a client, and so run against real processes too. */
export const portableWorkloads: readonly WorkloadFactory[] = [...features, orderedWorkload, recordsWorkload];

/** A stale copy can show only in the second after a failover, so the hot records come up three times as often. */
const others = [...features, ownersWorkload, hotRecordsWorkload, hotRecordsWorkload];
const othersInOneRun = 2;

/** A few for each run, which keeps it cheap. The records are always there, since they make the shards split. */
export function drawWorkloads(dice: Dice): WorkloadFactory[] {
  const drawn = new Set<WorkloadFactory>();
  while (drawn.size < othersInOneRun) drawn.add(dice.pick(others));
  return [...drawn, ...(dice.chance(0.5) ? [orderedWorkload] : []), recordsWorkload];
}
