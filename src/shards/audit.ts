import { unanswered } from '../core/errors.ts';
import type { Periodic, Tasks } from '../core/tasks.ts';
import type { ShardHost } from './host.ts';
import { Leaderless } from './leaderless.ts';
import { arcOf } from './range.ts';
import type { Directory } from './routing/directory.ts';

const everyMs = 3000;
const roundsPerProbe = 20;

/** Finds the replicas that were removed from their shard while this node was not listening. */
export class Audit {
  private readonly rounds: Periodic;
  private roundsToProbe = roundsPerProbe;
  private readonly leaderless: Leaderless;

  constructor(
    tasks: Tasks,
    private readonly host: Pick<ShardHost, 'held'>,
    private readonly directory: Directory,
  ) {
    this.leaderless = new Leaderless(host.held);
    this.rounds = tasks.every(everyMs, () => this.round());
  }

  now(): void {
    this.roundsToProbe = 0;
    this.rounds.hurry();
  }

  private async round(): Promise<void> {
    if (this.roundsToProbe-- <= 0) {
      this.roundsToProbe = roundsPerProbe;
      for (const { raft } of this.host.held) raft.probe();
    }
    for (const replica of this.leaderless.stillWithout()) {
      if (!replica.state) continue;
      // Every member that it knows may have left the shard too, so it asks those that the directory lists.
      const listed = await this.directory.find(arcOf(replica.shard, replica.state).start).catch(unanswered);
      if (!listed) return;
      const voters = listed.filter(({ shard }) => shard === replica.shard).flatMap(({ voters }) => voters);
      for (const voter of new Map(voters.map((one) => [one.id, one])).values()) replica.raft.probe(voter);
    }
  }
}
