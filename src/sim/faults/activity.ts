import type { ShardHost } from '../../shards/host.ts';
import { hashedSpace } from '../../shards/range.ts';
import type { Replica } from '../../shards/replica.ts';
import type { Sessions } from '../../shards/sessions.ts';

/** Counts what the shards went through, since a run in which nothing happens proves nothing. */
export class Activity {
  snapshots = 0;
  deduplicated = 0;
  private readonly shards = new Set<number>();
  private readonly splitOff = new Set<number>();
  private readonly retired = new Set<number>();
  private readonly founded = new Set<number>();
  private readonly horizons = new Set<number>([0]);
  private readonly repeats = new WeakMap<Sessions, number>();

  get splits(): number {
    return this.shards.size - this.founded.size;
  }

  get bucketSplits(): number {
    return this.splitOff.size;
  }

  get retirements(): number {
    return this.retired.size;
  }

  /** How often a shard was seen to have forgotten sessions. */
  get forgettings(): number {
    return this.horizons.size - 1;
  }

  watch(host: ShardHost): void {
    const volumes = new Set<string>();
    const isNewVolume = ({ shard, state, isRetired }: Replica): boolean => {
      if (isRetired) this.retired.add(shard);
      if (!state) return false;
      if (state.space === hashedSpace) this.shards.add(shard);
      else if (state.start !== '') this.splitOff.add(shard);
      const isFounding = state.space !== hashedSpace && state.epoch === 1 && state.version === 0;
      return volumes.size < volumes.add(state.volume.id).size && !isFounding;
    };
    for (const replica of host.held) {
      isNewVolume(replica);
      if (replica.raft.term === 0) this.founded.add(replica.shard);
    }
    // The halves of a split share a volume, so only a snapshot or a new collection brings a new one.
    host.onReshaped((replica) => isNewVolume(replica) && this.snapshots++);
  }

  sample(hosts: readonly ShardHost[]): void {
    for (const { held } of hosts) {
      for (const { state, raft } of held) {
        if (!state) continue;
        const { sessions } = state;
        if (raft.leadership) this.deduplicated += sessions.repeats - (this.repeats.get(sessions) ?? 0);
        this.repeats.set(sessions, sessions.repeats);
        this.horizons.add(sessions.horizon);
      }
    }
  }
}
