import type { Runtime } from '../../core/tasks.ts';
import { midpoint, shareOf } from '../range.ts';
import type { Replica } from '../replica.ts';
import type { ShardState } from '../shard-state.ts';
import type { Tuning } from '../tuning.ts';

/** A shard is measured again only after it may have grown by this part of the limit. */
const slack = 1.25;

/** Splits shards that are too large to move quickly, or too wide for the mesh to balance. */
export class Splitter {
  private isMeasuring = false;
  private readonly oversized = new WeakSet<ShardState>();

  constructor(
    private readonly runtime: Runtime,
    private readonly tuning: Tuning,
  ) {}

  /** Whether it started a split. */
  consider(replica: Replica, meshSize: number): boolean {
    const { state, raft } = replica;
    const at = state && midpoint(state);
    if (!at || !raft.leadership?.isSettled || raft.config.learners.length > 0) return false;
    if (this.oversized.delete(state) || shareOf(state) * this.tuning.shardsPerNode * meshSize > 1) {
      replica.proposeSplit(at, Number.parseInt(this.runtime.random.hex(13), 16));
      return true;
    }
    if (state.bytes > slack * this.tuning.splitBytes) this.runtime.tasks.spawn(() => this.measure(state));
    return false;
  }

  private async measure(state: ShardState): Promise<void> {
    if (this.isMeasuring) return;
    this.isMeasuring = true;
    const { start, end, bytes: estimate } = state;
    let bytes = 0;
    for await (const page of state.volume.pages({ start, end })) {
      for (const [key, value] of page) bytes += key.length + value.length;
    }
    this.isMeasuring = false;
    if (state.end !== end) return;
    state.bytes += bytes - estimate;
    if (bytes > this.tuning.splitBytes) this.oversized.add(state);
  }
}
