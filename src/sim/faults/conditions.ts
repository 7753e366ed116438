import type { SimulateOptions } from '../mesh.ts';
import type { Dice } from './dice.ts';

export interface Conditions extends SimulateOptions {
  readonly valueBytes: number;
  readonly diskLatencyMs: number;
  /** Which nodes have no data folder, by their index. */
  readonly memoryOnly: readonly number[];
  /** The mean pause between the starts of two faults. */
  readonly faultEveryMs: number;
}

/** A mesh so cramped that splits, snapshots, checkpoints and forgetting happen all the time. */
export function drawConditions(seed: number, dice: Dice): Conditions {
  // Only large values make a snapshot or a scan take several pages, and they cost too much to have in every run.
  const valueBytes = dice.chance(0.04) ? 48_000 : dice.scale(8, 64);
  const recordBytes = valueBytes + 32;
  return {
    seed,
    nodes: dice.pick([1, 2, 3, 3, 3, 4, 4, 5]),
    zones: dice.chance(0.2) ? ['a', 'b', 'c'] : undefined,
    latencyMs: dice.scale(1, 100) / 5,
    jitterMs: dice.pick([0, 1, 10]),
    diskLatencyMs: dice.scale(1, 100) / 5,
    valueBytes,
    memoryOnly: dice.chance(0.2) ? [0, 1, 2, 3, 4, 5, 6, 7].filter(() => dice.chance(0.5)) : [],
    faultEveryMs: dice.scale(400, 2500),
    tuning: {
      initialShards: dice.pick([1, 2, 4]),
      shardsPerNode: dice.pick([0, 0, 1]),
      splitBytes: recordBytes * dice.scale(valueBytes > 1000 ? 8 : 3, 16),
      replaceAfterMs: dice.scale(2400, 10_000),
      dedupWindowMs: dice.scale(400, 40_000),
      checkpointBytes: recordBytes * dice.scale(2, 500),
      retainedLogBytes: recordBytes * dice.scale(2, 500),
      bucketBytes: recordBytes * dice.scale(1, 5),
      hotRequests: dice.pick([8, 20, 5000, 5000]),
      retireAfterMs: dice.scale(10, 1000),
      referAtLoad: dice.pick([0, 0, 0.5]),
      lendAfterMs: dice.pick([0, 0, 0, 300]),
    },
  };
}
