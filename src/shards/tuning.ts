/** The sizes and delays that shape a mesh. The simulator shrinks them to make rare events common. */
export interface Tuning {
  /** Copies of each shard. */
  readonly replicas: number;
  /** Shards at founding: enough to balance a small mesh without splitting. */
  readonly initialShards: number;
  /** Shards split until there are about this many for each node. */
  readonly shardsPerNode: number;
  /** A shard splits above this size, which bounds the work of moving one. */
  readonly splitBytes: number;
  /** How long a member may stay away before its copies are made anew elsewhere. */
  readonly replaceAfterMs: number;
  /** How long a shard remembers the results of a client's writes. */
  readonly dedupWindowMs: number;
  /** Applied changes are held in memory, and written out together, up to this size. */
  readonly checkpointBytes: number;
  /** Applied log entries are kept for followers that lag, up to this size for the whole node. */
  readonly retainedLogBytes: number;
}

const MiB = 2 ** 20;

export const defaultTuning: Tuning = {
  replicas: 3,
  initialShards: 256,
  shardsPerNode: 8,
  splitBytes: 64 * MiB,
  replaceAfterMs: 10_000,
  dedupWindowMs: 120_000,
  checkpointBytes: 2 * MiB,
  retainedLogBytes: 32 * MiB,
};
