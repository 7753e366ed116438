import { decode, encode } from '../core/codec.ts';
import type { Peer } from '../core/ids.ts';
import type { Storage } from '../core/ports.ts';
import type { Runtime } from '../core/tasks.ts';
import type { Peers } from '../peers/peers.ts';
import { leaseMs } from '../peers/support.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { Journal } from './disk/journal.ts';
import { prefixes, readAll } from './disk/keys.ts';
import type { Volume } from './disk/volume.ts';
import { Volumes } from './disk/volumes.ts';
import { deliverRaftMessages } from './inbox.ts';
import type { LoanOffice } from './lending/loans.ts';
import { loanOffice } from './lending/office.ts';
import type { MachineFactory } from './machine.ts';
import { Dispatcher } from './raft/dispatcher.ts';
import { type Config, noConfig, type Point, reaches } from './raft/entries.ts';
import type { Follower } from './raft/follower.ts';
import { tickMs } from './raft/leadership.ts';
import { retired } from './raft/messages.ts';
import type { RaftRecord } from './raft/raft.ts';
import { trimLogs } from './raft/retention.ts';
import { equalRanges, overlap, type Range } from './range.ts';
import { Replica, type ReplicaHome } from './replica.ts';
import { foundingState, ShardState, type StoredState } from './shard-state.ts';
import { SnapshotReceiver } from './snapshots/receiver.ts';
import { SnapshotSender } from './snapshots/sender.ts';
import { storedReplica } from './stored-replica.ts';
import type { Tuning } from './tuning.ts';

const forgetVacantMs = 30_000;

/** All the replicas of one node: loads them, and starts and ends them. */
export class ShardHost implements ReplicaHome {
  readonly self: string;
  readonly journal: Journal;
  readonly volumes: Volumes;
  readonly loanOffice: LoanOffice;
  readonly dispatcher: Dispatcher;
  /** The replicas that hold data. */
  readonly held = new Set<Replica>();
  mayVoteAt = 0;
  mayStand = true;
  /** Asked again and again before a planned hand-over, by which the layer above can first finish its work. */
  mayHandOver: (replica: Replica) => boolean = () => true;
  /** Drains that are under way or have succeeded. While there is one, the node takes on no other shard. */
  drains = 0;
  private readonly replicas = new Map<number, Replica>();
  private readonly sender: SnapshotSender;
  private readonly listeners: ((replica: Replica) => void)[] = [];
  private readonly tickListeners: (() => void)[] = [];
  /** Whether an earlier life may have pledged support, or the founders' first terms are still to come. */
  private hasPast = false;

  constructor(
    readonly runtime: Runtime,
    readonly rpc: Rpc,
    readonly peers: Peers,
    private readonly storage: Storage,
    readonly newMachine: MachineFactory,
    readonly tuning: Tuning,
  ) {
    this.self = rpc.self.id;
    this.loanOffice = loanOffice(runtime.tasks, rpc);
    const encodeReplica = (shard: number): Uint8Array => encode(storedReplica, this.replica(shard).stored);
    this.dispatcher = new Dispatcher(runtime.tasks);
    this.journal = new Journal(storage, runtime, tuning.checkpointBytes, encodeReplica, () => this.dispatcher.flush());
    this.volumes = new Volumes(runtime, this.journal, () => {
      for (const { raft } of this.held) raft.resume();
    });
    this.sender = new SnapshotSender(runtime.tasks, rpc);
  }

  /** Reads back what an earlier life stored. */
  async load(): Promise<void> {
    const volumes = new Map<string, Volume>();
    const volumeOf = (id: string): Volume => {
      if (!volumes.has(id)) volumes.set(id, this.journal.volume(id));
      return volumes.get(id) as Volume;
    };
    for await (const [key, value] of readAll(this.storage, prefixes.replica)) {
      this.hasPast = true;
      const stored = decode(storedReplica, value);
      if (!stored.held) continue;
      const replica = new Replica(Number(key.slice(1)), this);
      replica.restore(stored, volumeOf);
      this.replicas.set(replica.shard, replica);
      this.held.add(replica);
    }
    await this.volumes.load(this.storage, volumeOf);
    for (const record of await this.journal.replay()) {
      this.hasPast = true;
      const { raft } = this.replica(record.shard);
      if (record.kind === 'entries') raft.load(record.index, record.entries);
      else Object.assign(raft, { term: record.term, votedFor: record.votedFor });
    }
  }

  /** Makes this node's part of a new mesh's shards. Each founder works out the same whole. */
  found(founders: readonly Peer[], shards: number): void {
    this.hasPast = true;
    const copies = Math.min(this.tuning.replicas, founders.length);
    equalRanges(shards).forEach((range, shard) => {
      const voters = Array.from({ length: copies }, (_, rank) => founders[(shard + rank) % founders.length] as Peer);
      if (!voters.some((voter) => voter.id === this.self)) return;
      const state = this.newState(foundingState(range));
      this.install(this.replica(shard), state, { index: 1, term: 0 }, { ...noConfig, voters });
    });
  }

  start(): void {
    const { rpc } = this;
    if (this.hasPast) this.mayVoteAt = this.runtime.clock.now() + leaseMs;
    deliverRaftMessages(rpc, this);
    new SnapshotReceiver(this.runtime.tasks, rpc, this);
    for (const { raft } of this.held) raft.resignPastLife();
    this.runtime.tasks.every(tickMs, () => this.tick());
    this.runtime.tasks.every(forgetVacantMs, () => this.forgetVacant());
    this.volumes.start();
  }

  /** Stands at once where no other node can hold a lease: as sole voter, or as first voter of a new mesh. */
  standUnopposed(): void {
    for (const { raft } of this.held) {
      const { voters } = raft.config;
      const isAlone = voters.length === 1 && raft.committedConfig.voters.length === 1;
      if (voters[0]?.id === this.self && (isAlone || raft.term === 0)) raft.election.takeOver(raft.term);
    }
  }

  find(shard: number): Replica | undefined {
    return this.replicas.get(shard);
  }

  /** A vacant one if the node does not hold the shard. Those stay on disk for good, and in memory only briefly. */
  replica(shard: number): Replica {
    let replica = this.replicas.get(shard);
    if (!replica) {
      replica = new Replica(shard, this);
      const stored = this.storage.get(prefixes.replica + shard);
      if (stored) replica.restore(decode(storedReplica, stored), (id) => this.journal.volume(id));
      this.replicas.set(shard, replica);
    }
    return replica;
  }

  unlessRetired(shard: number, asker: Peer): Replica | undefined {
    const replica = this.replica(shard);
    if (!replica.isRetired) return replica;
    this.rpc.notify(asker, retired, shard);
    return undefined;
  }

  /** Ends this node's part in a bucket that has been absorbed. */
  retire(replica: Replica): void {
    if (replica.isRetired) return;
    replica.isRetired = true;
    this.install(replica, undefined, replica.raft.log.last, noConfig);
  }

  makeRoom(volume: Volume, range: Range): boolean {
    // Buckets that were split from the absorbing one share its volume, and one that lags still has records there.
    for (const replica of this.held)
      if (replica.state?.volume === volume && overlap(replica.state, range)) this.retire(replica);
    return this.volumes.isClean(volume, range);
  }

  newState(stored: StoredState): ShardState {
    return new ShardState(stored, this.volumes.create(), this.newMachine);
  }

  led(): Replica[] {
    return [...this.held].filter(({ raft }) => raft.leadership);
  }

  /** Called when a replica comes or goes, or its leader, members or range change. */
  onReshaped(listener: (replica: Replica) => void): void {
    this.listeners.push(listener);
  }

  /** For work that is due a few times a second, and is not worth a timer of its own. */
  onTick(listener: () => void): void {
    this.tickListeners.push(listener);
  }

  /** Gives a replica another state, or none. It is on disk before anything that the replica does next. */
  install(replica: Replica, state: ShardState | undefined, base: Point, config: Config): void {
    const before = replica.state;
    replica.state = state;
    replica.raft.reset(base, config);
    // No lease rests on a member that has left, and its pledge would keep it in memory for as long as the leader lives.
    if (!state) replica.raft.loseLeader();
    if (before) this.volumes.discard(before.volume, before);
    if (state) this.held.add(replica);
    else this.held.delete(replica);
    this.journal.changed(replica.shard);
    this.journal.checkpointSoon();
    this.reshaped(replica);
  }

  adopt(parent: Replica, shard: number, state: ShardState, base: Point, isHeir: boolean): void {
    const child = this.replica(shard);
    this.journal.checkpointSoon();
    // A node that lagged may already have got the child as a snapshot, or have been removed from it since.
    if (child.raft.commit > 0 || child.isRetired) return this.volumes.discard(state.volume, state);
    this.install(child, state, base, parent.raft.committedConfig);
    child.raft.election.postpone();
    if (isHeir) child.raft.election.takeOver(base.term);
  }

  record(record: RaftRecord): void {
    this.journal.record(record);
  }

  afterSync(run: () => void): void {
    this.journal.afterSync(run);
  }

  current(peer: Peer): Peer {
    return this.rpc.current(peer);
  }

  applied(replica: Replica): void {
    this.journal.changed(replica.shard);
  }

  reshaped(replica: Replica): void {
    for (const listener of this.listeners) listener(replica);
  }

  sendSnapshot(replica: Replica, follower: Follower): void {
    this.sender.request(replica, follower);
  }

  /** A log that goes beyond the notice may hold entries that this node acknowledged after being added again. */
  vacate(replica: Replica, asOf: Point): void {
    if (!replica.state || !reaches(asOf, replica.raft.log.last)) return;
    this.install(replica, undefined, asOf, noConfig);
  }

  private forgetVacant(): void {
    for (const [shard, { state, raft }] of this.replicas) {
      if (!state && !raft.hasLeader && this.journal.isSaved(shard)) this.replicas.delete(shard);
    }
  }

  private tick(): void {
    const now = this.runtime.clock.now();
    this.dispatcher.flush();
    for (const replica of this.held) {
      replica.raft.tick(now);
      replica.tickLender();
    }
    for (const listener of this.tickListeners) listener();
    trimLogs(this.held, this.tuning.retainedLogBytes);
  }
}
