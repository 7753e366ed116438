import { hash } from 'node:crypto';
import { encode } from '../../core/codec.ts';
import { memoryOf } from '../../records/shard/machine.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import type { ShardHost } from '../../shards/host.ts';
import { config } from '../../shards/raft/entries.ts';
import { afterAll, hashedSpace, overlap } from '../../shards/range.ts';
import type { Replica } from '../../shards/replica.ts';
import { type ShardState, storedState } from '../../shards/shard-state.ts';

/** What must hold at every moment, whatever the faults. It looks inside the nodes, and changes nothing. */
export class Safety {
  private readonly leaders = new Map<string, string>();
  private readonly digests = new Map<string, string>();
  private readonly digestedAt = new WeakMap<Replica, number>();

  constructor(
    /** Paused ones too, since they may resume at any moment. */
    private readonly running: () => ShardHost[],
    private readonly violated: (what: string) => void,
  ) {}

  /** How many terms have had a leader that served. */
  get elections(): number {
    return this.leaders.size;
  }

  /** A second lease holder usually arises at the instant that a leader opens its term, so that is checked too. */
  watch(host: ShardHost): void {
    host.onReshaped(({ state }) => state && this.checkRoom(host, state));
    host.onReshaped(({ shard, raft }) => {
      if (!raft.leadership) return;
      const term = `term ${raft.term} of shard ${shard}`;
      if ((this.leaders.get(term) ?? host.self) !== host.self) this.violated(`two leaders: in ${term}`);
      this.leaders.set(term, host.self);
      this.checkLeases();
    });
  }

  check(): void {
    this.checkLeases();
    this.checkLinks();
    for (const host of this.running()) for (const replica of host.held) this.checkAgreement(replica);
  }

  private checkLeases(): void {
    const served = servedStates(this.running());
    served.forEach(({ space, start }, at) => {
      const before = served[at - 1];
      if (before?.space === space && start < before.end) this.violated(`two lease holders: for place ${start}`);
    });
  }

  /** Whatever else has a claim on a replica's part of its volume can put records there, or delete them. */
  private checkRoom({ held, volumes }: ShardHost, own: ShardState): void {
    const isShared = [...held].some(
      ({ state }) => state !== own && state?.volume === own.volume && overlap(state, own),
    );
    if (isShared || !volumes.isClean(own.volume, own)) this.violated(`shared disk range: at place ${own.start}`);
  }

  /** A bucket links to the one that begins where it ends, be that serving or frozen, and the last links to none. */
  private checkLinks(): void {
    const leaders = this.running().flatMap((host) => host.led().filter(({ raft }) => raft.leadership?.canServe));
    const served = servedStates(this.running()).filter(({ space }) => space !== hashedSpace);
    for (const { space, end, right } of served) {
      const atEnd = leaders.find(({ state }) => state?.space === space && state.start === end && !state.isFrozen);
      const linked = leaders.find(({ shard }) => shard === right?.id);
      const isWrong = (atEnd && atEnd !== linked) || (linked && linked.state?.start !== end);
      if (isWrong || (end === afterAll) !== !right) this.violated(`broken chain: at place ${end} of "${space}"`);
    }
  }

  /** Replicas that have applied the same entries have the same members, range, counters and sessions. */
  private checkAgreement(replica: Replica): void {
    const { shard, raft, state } = replica;
    if (!state || this.digestedAt.get(replica) === raft.commit) return;
    this.digestedAt.set(replica, raft.commit);
    // The bound on the next expiry, and how far back a feed reaches, are each replica's own.
    const { claims, feeds } = memoryOf(state);
    const machine = Buffer.from(JSON.stringify([[...claims], [...feeds].map(([table, { until }]) => [table, until])]));
    const parts = [
      encode(storedState, { ...state.save(false), bytes: 0, machine }),
      encode(config, raft.committedConfig),
    ];
    const digest = raft.log.termAt(raft.commit) + hash('sha1', Buffer.concat(parts));
    const point = `entry ${raft.commit} of shard ${shard}`;
    if ((this.digests.get(point) ?? digest) !== digest) this.violated(`replicas disagree: after ${point}`);
    this.digests.set(point, digest);
  }
}

/** The shards that would answer a request now, in order, once for each node that would. */
export function servedStates(hosts: readonly ShardHost[]): ShardState[] {
  const served: ShardState[] = [];
  for (const { held } of hosts) {
    for (const replica of held) {
      const state = replica.state && replica.serving(replica.state.start);
      if (state) served.push(state);
    }
  }
  return served.sort((a, b) => (keyOf(a.space, a.start) < keyOf(b.space, b.start) ? -1 : 1));
}
