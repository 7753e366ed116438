import type { Peer } from '../../core/ids.ts';
import { isVoter, majorityOf, reaches } from './entries.ts';
import { type VoteReply, type VoteRequest, voteReply, voteRequest } from './messages.ts';
import type { Raft } from './raft.ts';

/** The first attempt comes at a random time within this, and each later one after one to two times as long. */
const electionSpreadMs = 250;
/** Each real election that brings no leader doubles the wait, up to this many times, so that slow disks get one too. */
const maxDoublings = 3;

interface Campaign {
  readonly term: number;
  readonly pre: boolean;
  readonly granted: Set<string>;
}

/** Standing for leader of one shard, and voting for others. */
export class Election {
  private campaign: Campaign | undefined;
  private dueAt = 0;
  private fruitless = 0;

  constructor(private readonly raft: Raft) {
    this.postpone();
  }

  /** Whether it has asked for real votes in the present term. */
  get isStanding(): boolean {
    return this.campaign?.pre === false;
  }

  /** Called while there is no leader. */
  tick(now: number): void {
    const { config, context } = this.raft;
    if (!isVoter(config, context.self)) return;
    // Watching finds a voter that has moved, and has its support ready for when this node wins.
    for (const voter of config.voters) if (voter.id !== context.self) context.peers.watch(voter);
    if (now >= this.dueAt && now >= context.mayVoteAt) this.stand(true, false);
  }

  leaderLost(): void {
    this.campaign = undefined;
    this.schedule(0);
  }

  postpone(): void {
    this.schedule(1);
  }

  leaderFound(): void {
    this.campaign = undefined;
    this.fruitless = 0;
  }

  /** Stands at once. Only for a term whose leader has resigned, or that never had one. */
  takeOver(term: number): void {
    const { raft } = this;
    if (term === raft.term && !raft.leadership && isVoter(raft.config, raft.context.self)) this.stand(false, true);
  }

  onRequest(request: VoteRequest, from: Peer): void {
    const { raft } = this;
    const { term, pre } = request;
    if (term > raft.term) raft.onResigned(raft.term, from);
    if (raft.tellIfRemoved(from, request.last) || (!request.vacated && this.isBound(from))) return;
    if (!pre && term > raft.term) raft.enterTerm(term);
    const isFree = pre ? term > raft.term : term === raft.term && (raft.votedFor || from.id) === from.id;
    const granted = isFree && reaches(request.last, raft.log.last);
    if (granted && !pre) raft.enterTerm(term, from.id);
    if (granted) this.postpone();
    const reply: VoteReply = { shard: raft.shard, term: granted ? term : raft.term, pre, granted };
    raft.context.afterSync(() => raft.context.rpc.notify(from, voteReply, reply));
  }

  onReply({ term, pre, granted }: VoteReply, from: Peer): void {
    const { campaign, raft } = this;
    if (!campaign) return;
    if (granted && term === campaign.term && pre === campaign.pre) this.count(campaign, from.id);
    else if (!granted && term > raft.term) raft.enterTerm(term);
  }

  /** Whether a leader's lease may rest on this node's silence. If so, it also works to end the candidate's doubt. */
  private isBound(candidate: Peer): boolean {
    const { raft } = this;
    if (!raft.hasLeader) return raft.context.runtime.clock.now() < raft.context.mayVoteAt;
    if (raft.leadership) raft.leadership.followerOf(candidate)?.nudge();
    else raft.probe();
    return true;
  }

  private stand(pre: boolean, vacated: boolean): void {
    const { raft } = this;
    const { context } = raft;
    if (!context.mayStand) return;
    const campaign: Campaign = { term: raft.term + 1, pre, granted: new Set() };
    if (!pre) raft.enterTerm(campaign.term, context.self);
    this.campaign = campaign;
    this.dueAt = Number.POSITIVE_INFINITY;
    context.afterSync(() => {
      if (this.campaign !== campaign) return;
      this.postpone();
      if (!pre) this.fruitless++;
      const request: VoteRequest = { shard: raft.shard, term: campaign.term, last: raft.log.last, pre, vacated };
      for (const voter of raft.config.voters) {
        if (voter.id === context.self) continue;
        context.peers.watch(voter);
        context.rpc.notify(voter, voteRequest, request);
      }
      this.count(campaign, context.self);
    });
  }

  private count(campaign: Campaign, id: string): void {
    const { config } = this.raft;
    if (isVoter(config, id)) campaign.granted.add(id);
    if (campaign.granted.size < majorityOf(config)) return;
    if (campaign.pre) return this.stand(false, false);
    this.leaderFound();
    this.raft.lead();
  }

  private schedule(spreads: number): void {
    const { clock, random } = this.raft.context.runtime;
    const spreadMs = electionSpreadMs * 2 ** Math.min(this.fruitless, maxDoublings);
    this.dueAt = clock.now() + spreadMs * (spreads + random.fraction());
  }
}
