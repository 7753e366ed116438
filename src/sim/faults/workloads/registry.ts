import { filesWorkload } from './files.ts';
import { hotRecordsWorkload } from './hot-records.ts';
import { orderedWorkload } from './ordered.ts';
import { recordsWorkload } from './records.ts';
import type { WorkloadFactory } from './workload.ts';

/** Every fault run mixes all of these. */
export const workloads: readonly WorkloadFactory[] = [
  filesWorkload,
  hotRecordsWorkload,
  orderedWorkload,
  recordsWorkload,
];
