import type { WeftnetClient } from '../../../node/types.ts';
import type { History } from '../../check/history.ts';
import type { Dice } from '../dice.ts';

export interface WorkloadContext {
  /** Shared by all workloads, so each keeps to stores of its own. */
  readonly history: History;
  readonly dice: Dice;
  /** About how large a value should be. Shards split at a few times this. */
  readonly valueBytes: number;
}

/** A node or a client, under the name that the history knows it by. */
export interface Caller {
  readonly process: string;
  readonly client: WeftnetClient;
}

/** Operations and their checks. It uses only the public API, so it runs against real processes too. */
export interface Workload {
  /** Does one thing. Many run at once, and one whose node crashes never ends. Throwing is a violation. */
  step(caller: Caller): Promise<void>;
  /** Runs on a mesh that has recovered, where no operation may fail. It should read back all that was written. */
  finish(caller: Caller): Promise<void>;
  /** The violations, each as `kind: detail`. */
  check(): string[];
}

export type WorkloadFactory = (context: WorkloadContext) => Workload;
