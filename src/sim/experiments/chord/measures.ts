import type { ChordTuning } from '../../../overlays/chord/chord.ts';
import { count } from '../experiment.ts';
import { mean } from '../statistics.ts';
import type { Trace } from './ring.ts';

export const paper = 'Stoica and others, 2003';
export const hourMs = 3_600_000;

/** A list of 20, and the first node of each interval as its finger. */
export const paperTables = { successors: 20, fingerCandidates: 1 } as const;

/** Periodic work is too rare to fall within a measurement. What a change sets off still happens at once. */
export const hourlyUpkeep: Partial<ChordTuning> = { stabilizeMs: hourMs, fixFingersMs: hourMs, probeMs: hourMs };

export const sizes = { nodes: count('how many nodes', 1000, 2), lookups: count('how many lookups', 10_000) };

export function summarize(traces: readonly Trace[]): Record<'meanHops' | 'meanTimeouts' | 'meanMs' | 'wrong', number> {
  return {
    meanHops: mean(traces.map((trace) => trace.hops.length)),
    meanTimeouts: mean(traces.map((trace) => trace.timeouts)),
    meanMs: mean(traces.map((trace) => trace.tookMs)),
    wrong: traces.filter((trace) => !trace.right).length,
  };
}
