import type { ShardHost } from '../../shards/host.ts';
import type { Replica } from '../../shards/replica.ts';
import type { Sessions } from '../../shards/sessions.ts';

/** Counts what the shards went through, since a run in which nothing happens proves nothing. */
export class Activity {
  snapshots = 0;
  deduplicated = 0;
  private readonly shards = new Set<number>();
  private readonly founded = new Set<number>();
  private readonly horizons = new Set<number>([0]);
  private readonly repeats = new WeakMap<Sessions, number>();

  get splits(): number {
    return this.shards.size - this.founded.size;
  }

  /** How often a shard was seen to have forgotten sessions. */
  get forgettings(): number {
    return this.horizons.size - 1;
  }

  watch(host: ShardHost): void {
    const volumes = new Set<string>();
    const isNewVolume = ({ shard, state }: Replica): boolean => {
      this.shards.add(shard);
      return state !== undefined && volumes.size < volumes.add(state.volume.id).size;
    };
    for (const replica of host.held) {
      isNewVolume(replica);
      if (replica.raft.term === 0) this.founded.add(replica.shard);
    }
    // The halves of a split share a volume, so only a snapshot brings a new one.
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
