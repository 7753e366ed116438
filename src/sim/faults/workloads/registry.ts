import { filesWorkload } from './files.ts';
import { recordsWorkload } from './records.ts';
import type { WorkloadFactory } from './workload.ts';

/** Every fault run mixes all of these. */
export const workloads: readonly WorkloadFactory[] = [filesWorkload, recordsWorkload];
