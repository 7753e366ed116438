import type { Replica } from './replica.ts';

/** For a periodic task that must not mistake an election for a shard in trouble. */
export class Leaderless {
  private before = new Set<Replica>();

  constructor(private readonly held: ReadonlySet<Replica>) {}

  /** The replicas that have no leader, and had none at the last call either. */
  stillWithout(): Replica[] {
    const { before } = this;
    this.before = new Set([...this.held].filter(({ raft }) => !raft.hasLeader));
    return [...this.before].filter((replica) => before.has(replica));
  }
}
