import type { MeshClient } from '../../node/mesh-client.ts';
import type { ShardHost } from '../../shards/host.ts';
import { leftovers, misplaced, ringDisorder } from '../check/at-rest.ts';
import { splitRoot, unevenFiles } from '../check/files-at-rest.ts';
import { Promises } from '../check/promises.ts';
import { Safety } from '../check/safety.ts';
import { coverageOf, unserved } from '../check/served.ts';
import { Activity } from './activity.ts';
import type { Cluster, Member } from './cluster.ts';

/** Looks inside the nodes of a fault run: at what must always hold, at what is not yet repaired, and at what happened. */
export class Inspector {
  readonly promises: Promises;
  /** Every node and client that has been given work, through all restarts. */
  readonly callers: MeshClient[] = [];
  private readonly safety: Safety;
  private readonly activity = new Activity();

  constructor(
    private readonly cluster: Cluster,
    violated: (what: string) => void,
  ) {
    this.promises = new Promises(violated);
    this.safety = new Safety(() => cluster.running, violated);
  }

  get counts(): Record<string, number> {
    const { splits, bucketSplits, retirements, snapshots, deduplicated, forgettings } = this.activity;
    return {
      elections: this.safety.elections,
      splits,
      bucketSplits,
      retirements,
      snapshots,
      deduplicated,
      forgettings,
      readsFromCopies: this.callers.reduce((sum, { hotReads }) => sum + hotReads.borrowed.hits, 0),
      readsFromSpecialists: this.callers.reduce((sum, { hotReads }) => sum + hotReads.referred.served, 0),
    };
  }

  watch(host: ShardHost): void {
    this.promises.recall(host);
    this.safety.watch(host);
    this.activity.watch(host);
  }

  check(): void {
    this.safety.check();
    this.activity.sample(this.cluster.running);
  }

  notStarted(): string | undefined {
    const late = [...this.cluster.members].find(({ node }) => !node);
    return late && `${this.cluster.machine(late).host} has not started`;
  }

  unrest(): string | undefined {
    const { cluster } = this;
    const members = [...cluster.members];
    const nodes = members.flatMap(({ node }) => node ?? []);
    const litter = (member: Member): string | undefined =>
      leftovers(member.host as ShardHost, cluster.machine(member).disk.table);
    return (
      this.notStarted() ??
      unserved(coverageOf(cluster.running)) ??
      ringDisorder(nodes) ??
      splitRoot(nodes) ??
      misplaced(cluster.running) ??
      unevenFiles(nodes) ??
      members.map(litter).find(Boolean)
    );
  }
}
