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
  /** A bucket splits above this size, and above a larger one, up to `splitBytes`, on a node that holds many. */
  readonly bucketBytes: number;
  /** A bucket also splits when it gets this many requests a second, if a split would divide them. */
  readonly hotRequests: number;
  /** An empty bucket is retired once it has been left alone for this long. */
  readonly retireAfterMs: number;
  /** How long a member may stay away before its copies are made anew elsewhere. */
  readonly replaceAfterMs: number;
  /** How long a shard remembers the results of a client's writes. */
  readonly dedupWindowMs: number;
  /** Applied changes are held in memory, and written out together, up to this size. */
  readonly checkpointBytes: number;
  /** Applied log entries are kept for followers that lag, up to this size for the whole node. */
  readonly retainedLogBytes: number;
  /** A record that is written twice within this time is not lent until it has gone unwritten for as long. */
  readonly lendAfterMs: number;
  /** From this load on, a leader tells the readers of its hot keys about specialists. */
  readonly referAtLoad: number;
}

const MiB = 2 ** 20;

export const defaultTuning: Tuning = {
  replicas: 3,
  initialShards: 32,
  shardsPerNode: 8,
  splitBytes: 64 * MiB,
  bucketBytes: MiB,
  hotRequests: 5000,
  retireAfterMs: 2000,
  replaceAfterMs: 10_000,
  dedupWindowMs: 120_000,
  checkpointBytes: 2 * MiB,
  retainedLogBytes: 32 * MiB,
  lendAfterMs: 1000,
  referAtLoad: 0.5,
};
