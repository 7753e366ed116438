import { WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import { Backlog } from '../rpc/backlog.ts';
import type { ShardHost } from './host.ts';
import type { Leader, Outcome, ShardView } from './machine.ts';
import { hashedSpace } from './range.ts';
import type { Replica } from './replica.ts';
import type { Descriptor } from './routing/descriptor.ts';
import {
  type Addressed,
  badStamp,
  type Reply,
  type ShardMethod,
  tooManyWrites,
  type WriteRequest,
  writeMethod,
} from './routing/protocol.ts';
import { noTicket } from './sessions.ts';
import { type Uncommitted, WriteWindow } from './write-window.ts';

/** Answers requests for the shards that this node leads, and redirects the rest. */
export class ShardService {
  /** Told of each request that a bucket serves. */
  onBucketRequest: (replica: Replica, place: string) => void = () => {};
  /** How many it has been sent. */
  requests = 0;
  private readonly window = new WriteWindow();
  private readonly waitingWrites: Backlog;

  constructor(private readonly host: ShardHost) {
    this.waitingWrites = new Backlog(host.runtime.clock, () => this.window.hasRoom);
    host.onTick(() => {
      this.window.look();
      this.waitingWrites.resume();
    });
    host.rpc.handle(writeMethod, (request) => this.write(request), this.waitingWrites);
  }

  /** `read` runs under the leader's lease, so what it sees at once is the latest. */
  handleRead<Body extends Addressed, Answer>(
    method: ShardMethod<Body, Answer>,
    read: (shard: ShardView, body: Body, leader: Leader, from: Peer) => NoInfer<Answer> | Promise<NoInfer<Answer>>,
  ): void {
    this.host.rpc.handle(method, (body, from): Reply<Answer> | Promise<Reply<Answer>> => {
      this.requests++;
      const replica = this.host.find(body.shard);
      const state = replica?.serving(body.place);
      if (!replica || !state) return this.redirect(body);
      if (state.space !== hashedSpace) this.onBucketRequest(replica, body.place);
      const { epoch } = state;
      const answer = read(state, body, replica, from);
      if (!(answer instanceof Promise)) return { kind: 'answer', answer };
      // What this node gives up meanwhile is deleted from its disk, and a slow read could miss it.
      const isIntact = (): boolean => replica.state === state && state.epoch === epoch;
      return answer.then((late) => (isIntact() ? { kind: 'answer', answer: late } : this.redirect(body)));
    });
  }

  private write(request: WriteRequest): Reply<Outcome> | Promise<Reply<Outcome>> {
    this.requests++;
    const replica = this.host.find(request.shard);
    const state = replica?.serving(request.place);
    const leadership = replica?.raft.leadership;
    if (!replica || !state || !leadership?.takesEntries) return this.redirect(request);
    if (request.session === noTicket.session || !state.machine.understands(request.command)) {
      throw new WeftnetError('INVALID_ARGUMENT', 'This node cannot read the write. Is its Weftnet older than yours?');
    }
    if (state.space !== hashedSpace) this.onBucketRequest(replica, request.place);
    const { time } = leadership;
    const refuseStamp = (): Reply<Outcome> => ({
      kind: 'answer',
      answer: { code: badStamp, value: Math.max(time, state.time, state.sessions.horizon + 1) },
    });
    // A stamp from the far future would, once forgotten, put every honest one below the horizon.
    const latest = Math.max(time, state.time, state.sessions.horizon) + this.host.tuning.dedupWindowMs / 4;
    if (request.stamp > latest) return refuseStamp();

    const { session, sequence, floor, stamp, place, command } = request;
    if (this.host.journal.isBacklogged) throw tooManyWrites();
    const taken = this.window.take(request.shard, command.length);
    if (!taken) return { kind: 'busy' };
    return new Promise((resolve, reject) => {
      replica.propose(
        { time, session, sequence, floor, stamp, place, command },
        {
          applied: (result) => {
            this.ended(taken, command);
            if (result === 'moved') resolve(this.redirect(request));
            else resolve(result === 'forgotten' ? refuseStamp() : { kind: 'answer', answer: result });
          },
          failed: (error) => {
            this.ended(taken, command);
            reject(error);
          },
        },
      );
    });
  }

  private ended(taken: Uncommitted, command: Uint8Array): void {
    this.window.release(taken, command.length);
    this.waitingWrites.resume();
  }

  redirect({ shard, place }: Addressed): Reply<never> {
    const asked = this.host.find(shard);
    const known: Replica[] = asked && !asked.state?.isFrozen ? [asked] : [];
    if (!asked?.state?.holds(place)) {
      const space = asked?.state?.space ?? hashedSpace;
      for (const replica of this.host.held)
        if (replica.state?.space === space && replica.state.holds(place)) known.push(replica);
    }
    return { kind: 'redirect', descriptors: known.flatMap((replica): Descriptor | [] => replica.descriptor ?? []) };
  }
}
