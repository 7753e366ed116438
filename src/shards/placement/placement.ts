import { unanswered } from '../../core/errors.ts';
import { type Peer, positionOf } from '../../core/ids.ts';
import type { Periodic, Runtime } from '../../core/tasks.ts';
import type { Load } from '../../peers/load.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { ShardHost } from '../host.ts';
import type { Follower } from '../raft/follower.ts';
import { arcOf } from '../range.ts';
import type { Replica } from '../replica.ts';
import type { ShardState } from '../shard-state.ts';
import { bookMethod, type Ledger, loadMethod, scaleOf } from './ledger.ts';
import {
  type Candidate,
  margin,
  needsRepair,
  nextMove,
  nextOwnStep,
  type Seat,
  type Situation,
  type Step,
} from './plan.ts';
import type { Splitter } from './splitter.ts';
import { estimateSize } from './survey.ts';
import type { Surveys } from './surveys.ts';

/** Rounds come this often while shards are changing, and at the slower pace otherwise. */
const busyRoundMs = 10;
const quietRoundMs = 500;
/** Every shard is looked at again after this long: soon after a change, and seldom in a mesh at rest. */
const restlessLookMs = 500;
const restingLookMs = 5000;
const restlessForMs = 10_000;
/** Asking at every look would keep a link open to each candidate of each shard, in a mesh where nothing moves. */
const oldestLoadsMs = 300_000;
/** Shards of one leader that may be between two sets of members at once. */
const maxChanging = 16;
const askTimeoutMs = 1000;
const foundingMs = 2000;
/** The command repeats its word while it runs, so a node that does return is not suspect for ever. */
const forgetForMs = 5000;

/** For each shard that this node leads, takes the next step toward the right members and the right leader. */
export class Placement {
  private readonly rounds: Periodic;
  private readonly loads = new Map<string, Promise<Load | undefined>>();
  private loadsAt = Number.NEGATIVE_INFINITY;
  /** The nodes whose known loads are of no use, and are asked for again at the next look. */
  private readonly unfit = new Set<string>();
  private lookedAt = Number.NEGATIVE_INFINITY;
  private changedAt: number;
  private readonly foundedBy: number;
  private busyRounds = 0;
  /** The shards for which no move was found with the present loads. */
  private readonly content = new Set<Replica>();
  private forgotten = { ids: [] as readonly string[], until: 0 };

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Rpc,
    private readonly host: Pick<ShardHost, 'led' | 'tuning' | 'onReshaped' | 'mayHandOver'>,
    private readonly ledger: Ledger,
    private readonly surveys: Surveys,
    private readonly splitter: Splitter,
  ) {
    this.changedAt = runtime.clock.now();
    this.foundedBy = this.changedAt + foundingMs;
    const pauseMs = (): number => Math.min(quietRoundMs, busyRoundMs * 1.2 ** this.busyRounds++);
    this.rounds = runtime.tasks.every(pauseMs, () => this.round());
    host.onReshaped((replica) => {
      this.content.delete(replica);
      this.changedAt = runtime.clock.now();
      if (replica.raft.leadership && this.busyRounds > 2) this.rounds.hurry();
      this.busyRounds = 0;
    });
    surveys.onRingChange(() => this.reconsider());
  }

  /** Forgets the loads and looks at every shard again now. */
  reconsider(): void {
    this.loadsAt = Number.NEGATIVE_INFINITY;
    this.lookedAt = Number.NEGATIVE_INFINITY;
    this.changedAt = this.runtime.clock.now();
    this.rounds.hurry();
  }

  /** For a while, treats these nodes as draining wherever they are away. */
  forget(ids: readonly string[]): void {
    this.forgotten = { ids, until: this.runtime.clock.now() + forgetForMs };
    this.reconsider();
  }

  private async round(): Promise<void> {
    this.forgetWhatIsStale();
    const { tuning } = this.host;
    const undecided: Replica[] = [];
    let room = maxChanging;
    for (const replica of this.host.led()) {
      const situation = this.situationOf(replica);
      const step = situation && nextOwnStep(situation, tuning);
      if (step) this.take(replica, step);
      if (!situation || step) room -= Number(replica.raft.leadership?.canServe === true);
      else if (!this.content.has(replica)) undecided[needsRepair(situation, tuning) ? 'unshift' : 'push'](replica);
    }
    for (const replica of undecided) {
      if (room <= 0) return;
      if (await this.decide(replica)) room--;
      else this.content.add(replica);
    }
  }

  /** Loads are kept for half as long as nothing has changed here. A newcomer's is unknown, and so asked for at once. */
  private forgetWhatIsStale(): void {
    const now = this.runtime.clock.now();
    const calmMs = now - this.changedAt;
    if (now - this.lookedAt <= (calmMs < restlessForMs ? restlessLookMs : restingLookMs)) return;
    this.lookedAt = now;
    this.content.clear();
    for (const id of this.unfit) this.loads.delete(id);
    this.unfit.clear();
    if (now - this.loadsAt < Math.min(calmMs / 2, oldestLoadsMs)) return;
    this.loadsAt = now;
    this.loads.clear();
  }

  /** Whether it started a change. */
  private async decide(replica: Replica): Promise<boolean> {
    const { state } = replica;
    if (!state) return false;
    const arc = arcOf(replica.shard, state);
    const successors = await this.surveys.candidatesFor(arc);
    if (!successors) return false;
    if (this.splitter.splitIfWide(replica, estimateSize(positionOf(arc.start), successors))) return true;
    const loads = await Promise.all(successors.map((peer) => this.loadOf(peer)));
    const nearby = successors.flatMap((peer, at): Candidate[] => {
      const load = loads[at];
      if (load?.state === 'active') return [{ peer, load: onScale(load, state) }];
      this.unfit.add(peer.id);
      return [];
    });
    const situation = this.situationOf(replica);
    if (!situation || nextOwnStep(situation, this.host.tuning)) return false;
    const step = nextMove(situation, nearby, this.host.tuning);
    if (!step) return false;
    // In a new mesh, the other founders only seem idle because they have yet to win their shards.
    if (step.kind === 'handOver' && replica.raft.term === 1 && this.runtime.clock.now() < this.foundedBy) return false;
    // A node that did not answer may yet take the copy, or may be a dead voter that the smaller group would need.
    if (step.kind === 'remove' && successors.some(({ id }, at) => !loads[at] && id !== step.peer.id)) return false;
    const { config } = replica.raft;
    if (!(await this.book(replica.shard, state, step)) || replica.raft.config !== config) return false;
    this.take(replica, step);
    return true;
  }

  private take(replica: Replica, step: Step): void {
    const { raft, state } = replica;
    const { leadership, config } = raft;
    if (step.kind === 'wait' || !state || !leadership?.isSettled) return;
    this.busyRounds = 0;
    const { peer } = step;
    const without = (peers: Peer[]): Peer[] => peers.filter(({ id }) => id !== peer.id);
    const voters = without(config.voters).map((voter) => this.rpc.current(voter));
    const learners = without(config.learners);
    if (step.kind === 'handOver') {
      if (!replica.recallCopies() || !this.host.mayHandOver(replica)) return;
      // Counted at once, so that the shards of a closing node do not all go to one heir before the next heartbeat.
      const heir = leadership.followerOf(peer)?.watched;
      const { led, share } = scaleOf(state);
      if (heir?.load) heir.load = { ...heir.load, [led]: heir.load[led] + share };
      leadership.handOver(peer);
    } else if (step.kind === 'add')
      leadership.reconfigure({ voters, learners: [peer], outgoing: step.replaces?.id ?? '' });
    else if (step.kind === 'promote') leadership.reconfigure({ ...config, voters: [...voters, peer], learners });
    else if (!replica.hasUnopenedChild) leadership.reconfigure({ voters, learners, outgoing: '' });
  }

  /** Tells both ends of a move. For balance, the target refuses unless it stays clearly below the source. */
  private async book(shard: number, state: ShardState, step: Step): Promise<boolean> {
    if (step.kind !== 'add' && step.kind !== 'handOver') return true;
    const { held, led, share } = scaleOf(state);
    const duty = step.kind === 'add' ? held : led;
    const tell = async (peer: Peer, takes: boolean, limit = Number.POSITIVE_INFINITY): Promise<number | undefined> => {
      const booking = { shard, duty, share, takes, limit };
      const total = await this.rpc.call(peer, bookMethod, booking, askTimeoutMs).catch(unanswered);
      const known = await this.loads.get(peer.id);
      this.loads.set(peer.id, Promise.resolve(known && total !== undefined ? { ...known, [duty]: total } : undefined));
      return total;
    };
    const source = step.kind === 'add' ? step.replaces : this.rpc.self;
    if (!step.forBalance || !source) return (await tell(step.peer, true)) !== undefined;
    const left = await tell(source, false);
    if (left === undefined) return false;
    const limit = left + 2 * share - margin(share, left + share);
    if ((await tell(step.peer, true, limit)) !== undefined) return true;
    await tell(source, true);
    return false;
  }

  private loadOf(peer: Peer): Promise<Load | undefined> {
    let load = this.loads.get(peer.id);
    if (!load) {
      load = this.rpc.call(peer, loadMethod, undefined, askTimeoutMs).catch(unanswered);
      this.loads.set(peer.id, load);
    }
    return load;
  }

  /** Nothing while the shard cannot change. */
  private situationOf({ raft, state }: Replica): Situation | undefined {
    const { leadership } = raft;
    if (!state || !leadership?.isSettled || !leadership.canServe) return undefined;
    const { ids, until } = this.forgotten;
    const seatOf = ({ peer, watched, isCaughtUp }: Follower): Seat => ({
      peer,
      load: watched.load && onScale(watched.load, state),
      awayMs: watched.awayMs,
      isCaughtUp,
      isForgotten: !watched.isAlive && ids.includes(peer.id) && this.runtime.clock.now() < until,
    });
    const leader = {
      peer: this.rpc.self,
      load: onScale(this.ledger.load, state),
      awayMs: 0,
      isCaughtUp: leadership.isCaughtUp,
    };
    return {
      leader,
      voters: [leader, ...leadership.followers.filter(({ isVoter }) => isVoter).map(seatOf)],
      learners: leadership.followers.filter(({ isVoter }) => !isVoter).map(seatOf),
      outgoing: raft.config.outgoing,
      share: scaleOf(state).share,
    };
  }
}

/** The load as a plan for this shard should weigh it. */
function onScale(load: Load, state: ShardState): Load {
  const { held, led } = scaleOf(state);
  return held === 'held' ? load : { ...load, held: load[held], led: load[led] };
}
