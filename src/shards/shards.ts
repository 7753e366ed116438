import { unanswered, WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Runtime } from '../core/tasks.ts';
import { timeoutOf, type WaitOptions } from '../core/wait-options.ts';
import type { Chord } from '../overlays/chord/chord.ts';
import type { Load } from '../peers/load.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { Audit } from './audit.ts';
import type { BucketFinder } from './buckets/finder.ts';
import { BucketGraph } from './buckets/graph.ts';
import { Heat } from './buckets/heat.ts';
import { Retirement } from './buckets/retirement.ts';
import type { ShardHost } from './host.ts';
import { Ledger, loadMethod } from './placement/ledger.ts';
import { Placement } from './placement/placement.ts';
import { Splitter } from './placement/splitter.ts';
import { Surveys } from './placement/surveys.ts';
import type { Replica } from './replica.ts';
import { type ReplicaReport, reportMethod } from './report.ts';
import { Directory } from './routing/directory.ts';
import { Publisher } from './routing/publisher.ts';
import { ShardService } from './service.ts';

const handOverLimitMs = 3000;
const pollMs = 20;
const askTimeoutMs = 1000;

/** Everything that a node does for its shards, from its start to its leaving. */
export class Shards {
  readonly service: ShardService;
  readonly directory: Directory;
  private readonly ledger: Ledger;
  readonly placement: Placement;
  private readonly audit: Audit;
  private readonly heat = new Heat();
  private readonly usualState: Load['state'];

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Rpc,
    private readonly chord: Chord,
    readonly host: ShardHost,
    { zone, isStandIn }: { readonly zone?: string; readonly isStandIn?: boolean },
  ) {
    const { clock, tasks } = runtime;
    const surveys = new Surveys(clock, chord, rpc);
    this.service = new ShardService(host);
    this.directory = new Directory(tasks, rpc, chord, host);
    this.ledger = new Ledger(clock, rpc, host, zone);
    this.usualState = isStandIn ? 'stand-in' : 'active';
    this.ledger.state = this.usualState;
    this.placement = new Placement(
      runtime,
      rpc,
      host,
      this.ledger,
      surveys,
      new Splitter(runtime, host, this.ledger, this.heat),
    );
    this.service.onBucketRequest = (replica, place) => this.heat.note(replica, place);
    this.audit = new Audit(tasks, host, this.directory);
    new Publisher(runtime, rpc, host, surveys);
    host.peers.ownLoad = () => this.ledger.load;
    rpc.handle(reportMethod, () => ({
      load: this.ledger.load,
      copies: host.tuning.replicas,
      replicas: [...host.held].flatMap((replica) => this.reportOn(replica)),
      listed: this.directory.entries,
    }));
  }

  /** Needs the node's own way to other buckets, which in turn needs its directory. */
  keepBuckets(finder: BucketFinder): BucketGraph {
    const { runtime, rpc, host, service } = this;
    const graph = new BucketGraph(runtime, rpc, host, service, finder);
    new Retirement(runtime, rpc, host, service, finder, graph, this.heat);
    return graph;
  }

  async start(): Promise<void> {
    const { clock, tasks } = this.runtime;
    this.host.start();
    // In a new mesh, waiting for the other founders lets each shard's first voter win, which spreads the leaders.
    const fresh = [...this.host.held].filter(({ raft }) => raft.term === 0).flatMap(({ raft }) => raft.config.voters);
    const until = clock.now() + askTimeoutMs;
    const isUp = async (peer: Peer): Promise<unknown> =>
      (await this.loadOf(peer)) ?? (clock.now() > until || undefined);
    const founders = new Map(fresh.map((peer) => [peer.id, peer]));
    await Promise.all([...founders.values()].map((peer) => tasks.retry(() => isUp(peer), pollMs)));
    this.host.standUnopposed();
  }

  /** Passes on the leadership of every shard that has a voter to take it. The node keeps its copies and votes. */
  async handOver(): Promise<void> {
    const { clock, tasks } = this.runtime;
    if (this.ledger.state === this.usualState) this.ledger.state = 'closing';
    this.host.mayStand = false;
    this.placement.reconsider();
    const until = clock.now() + handOverLimitMs;
    const hasHeir = ({ raft }: Replica): boolean =>
      raft.leadership?.followers.some(({ isVoter, watched }) => {
        if (isVoter) this.host.peers.ask(watched);
        return isVoter && watched.isReachable && watched.load?.state === 'active';
      }) === true;
    // When all close at once, nobody is left to win.
    const mayWin = (voter: Peer): boolean => {
      if (voter.id === this.host.self) return false;
      const watched = this.host.peers.watch(voter);
      this.host.peers.ask(watched);
      return watched.isReachable && watched.load?.state !== 'closing';
    };
    const isSettled = ({ raft }: Replica): boolean => raft.hasLeader || !raft.config.voters.some(mayWin);
    const handed = new Set<Replica>();
    await tasks.retry(() => {
      const waiting = this.host.led().filter(hasHeir);
      for (const replica of waiting) handed.add(replica);
      // An heir that has not won yet may need this node's vote.
      const isOver = waiting.length === 0 && [...handed].every(isSettled);
      return isOver || clock.now() >= until ? true : undefined;
    }, pollMs);
  }

  /** Resolves to false, with nothing given up for good, if no other node is left to take the shards. */
  async drain(options: WaitOptions | undefined, onProgress?: (remaining: number) => void): Promise<boolean> {
    const { clock, tasks } = this.runtime;
    const timeoutMs = timeoutOf(options);
    const { host } = this;
    host.drains++;
    this.ledger.state = 'draining';
    this.placement.reconsider();
    let least = Number.POSITIVE_INFINITY;
    let progressAt = clock.now();
    let checkedAt = Number.NEGATIVE_INFINITY;
    let isDrained = false;
    try {
      isDrained = await tasks.retry(async () => {
        options?.signal?.throwIfAborted();
        const remaining = host.held.size;
        const now = clock.now();
        if (remaining < least) {
          least = remaining;
          progressAt = now;
          onProgress?.(remaining);
        }
        if (remaining === 0) return true;
        if (now - progressAt > timeoutMs) {
          const message = `Draining made no progress for ${timeoutMs} ms, with ${remaining} shards left.`;
          throw new WeftnetError('UNAVAILABLE', `${message} Check the mesh's status, or allow more time.`);
        }
        if (now - checkedAt < askTimeoutMs / 4) return undefined;
        checkedAt = now;
        this.audit.now();
        return (await this.hasActiveNeighbour()) ? undefined : false;
      }, pollMs);
      return isDrained;
    } finally {
      if (!isDrained && --host.drains === 0) this.ledger.state = host.mayStand ? this.usualState : 'closing';
    }
  }

  private async hasActiveNeighbour(): Promise<boolean> {
    const loads = await Promise.all(this.chord.neighbours().successors.map((peer) => this.loadOf(peer)));
    return loads.some((load) => load?.state === 'active');
  }

  private loadOf(peer: Peer): Promise<Load | undefined> {
    return this.rpc.call(peer, loadMethod, undefined, askTimeoutMs).catch(unanswered);
  }

  private reportOn(replica: Replica): ReplicaReport[] {
    const { descriptor, raft } = replica;
    const followers = raft.leadership?.canServe ? raft.leadership.followers : undefined;
    const inSync = followers?.filter(({ isVoter, isCaughtUp }) => isVoter && isCaughtUp).map(({ peer }) => peer.id);
    const self = raft.leadership?.isCaughtUp ? [this.host.self] : [];
    return descriptor ? [{ descriptor, inSync: inSync && [...self, ...inSync] }] : [];
  }
}
