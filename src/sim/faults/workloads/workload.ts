import { limits } from '../../../core/limits.ts';
import type { MeshClient } from '../../../node/mesh-client.ts';
import type { Handlers } from '../../../node/types.ts';
import type { Store } from '../../../records/types.ts';
import type { History } from '../../check/history.ts';
import type { Dice } from '../dice.ts';

export interface WorkloadContext {
  /** Shared by all workloads, so each keeps to stores of its own. */
  readonly history: History;
  readonly dice: Dice;
  /** About how large a value should be. Shards split at a few times this. */
  readonly valueBytes: number;
  /** Those of every node, for a workload to add its own to. */
  readonly handlers: Record<string, Handlers[string]>;
  /** Whether no clock has been set, stopped or skewed. */
  wereClocksTrue(): boolean;
}

/** A node or a client, under the name that the history knows it by. */
export interface Caller {
  readonly process: string;
  readonly client: MeshClient;
}

/** Operations and their checks. */
export interface Workload {
  /** Does one thing. Many run at once, and one whose node crashes never ends. Throwing is a violation. */
  step(caller: Caller): Promise<void>;
  /** Runs on a mesh that has recovered, where no operation may fail. It should read back all that was written. */
  finish(caller: Caller): Promise<void>;
  /** The violations, each as `kind: detail`. */
  check(): string[];
  /** Removes what it left in the mesh, so that another of its kind can follow. */
  tidy(caller: Caller): Promise<void>;
}

export type WorkloadFactory = (context: WorkloadContext) => Workload;

export type Opener<T> = (client: MeshClient) => Store<T>;

/** Opens a hashed store in some runs, and an ordered collection in the others. A name keeps its kind, so each has its own. */
export function drawStore<T>({ dice }: WorkloadContext, name: string): Opener<T> {
  const kind = dice.pick(['store', 'ordered'] as const);
  return (client) => client[kind]<T>(`${name}-${kind}`);
}

/** Whether it does so within the time that a call on a recovered mesh is given. */
export async function comesTrue({ client }: Caller, isTrue: () => boolean): Promise<boolean> {
  const { clock, tasks } = client.runtime;
  const endsAt = clock.now() + limits.defaultTimeoutMs;
  await tasks.retry(() => isTrue() || clock.now() > endsAt || undefined);
  return isTrue();
}
