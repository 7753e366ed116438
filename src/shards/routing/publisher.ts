import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Periodic, Runtime } from '../../core/tasks.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { ShardHost } from '../host.ts';
import { Leaderless } from '../leaderless.ts';
import type { Surveys } from '../placement/surveys.ts';
import { arcOf } from '../range.ts';
import type { Replica } from '../replica.ts';
import type { Descriptor } from './descriptor.ts';
import { publishMethod, republishEveryMs } from './directory.ts';

const checkEveryMs = 1000;
/** Gathers the changes of many shards into one message for each directory node. */
const gatherMs = 20;

interface Published {
  readonly edition: string;
  readonly at: number;
  /** Each node that has it, with the life that it had then: a restart empties a directory. */
  readonly holders: Map<string, string | undefined>;
}

/** Keeps each shard's descriptor at the nodes whose arcs it overlaps. The leader does it, or else every replica. */
export class Publisher {
  private readonly published = new WeakMap<Replica, Published>();
  private readonly rounds: Periodic;
  private readonly leaderless: Leaderless;
  private isGathering = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Rpc,
    private readonly host: Pick<ShardHost, 'held' | 'led' | 'onReshaped'>,
    private readonly surveys: Surveys,
  ) {
    this.leaderless = new Leaderless(host.held);
    this.rounds = runtime.tasks.every(checkEveryMs, () => this.publish());
    host.onReshaped(({ raft }) => raft.leadership && this.soon());
    surveys.onRingChange(() => this.soon());
  }

  private soon(): void {
    if (this.isGathering) return;
    this.isGathering = true;
    this.runtime.tasks.after(gatherMs, () => {
      this.isGathering = false;
      this.rounds.hurry();
    });
  }

  private async publish(): Promise<void> {
    const batches = new Map<string, { to: Peer; descriptors: Descriptor[]; notes: Published[] }>();
    for (const replica of [...this.host.led(), ...this.leaderless.stillWithout()]) {
      const { descriptor } = replica;
      if (!descriptor) continue;
      const note = this.noteOf(replica, descriptor);
      for (const to of await this.surveys.directoryOf(arcOf(descriptor.shard, descriptor))) {
        if (this.holds(to, note)) continue;
        const batch = batches.get(to.id) ?? { to, descriptors: [], notes: [] };
        batches.set(to.id, batch);
        batch.descriptors.push(descriptor);
        batch.notes.push(note);
      }
    }
    const sent = [...batches.values()].map(async ({ to, descriptors, notes }) => {
      await this.rpc.call(to, publishMethod, descriptors, checkEveryMs);
      for (const { holders } of notes) holders.set(to.id, this.rpc.lifeOf(to));
    });
    await Promise.all(sent.map((promise) => promise.catch(unanswered)));
  }

  private holds(node: Peer, { holders }: Published): boolean {
    return holders.has(node.id) && holders.get(node.id) === this.rpc.lifeOf(node) && this.rpc.isLinked(node);
  }

  private noteOf(replica: Replica, { epoch, term, leader, voters }: Descriptor): Published {
    const now = this.runtime.clock.now();
    const edition = [epoch, term, leader, ...voters.map(({ address }) => address)].join();
    const known = this.published.get(replica);
    if (known?.edition === edition && now - known.at < republishEveryMs) return known;
    const fresh = { edition, at: now, holders: new Map() };
    this.published.set(replica, fresh);
    return fresh;
  }
}
