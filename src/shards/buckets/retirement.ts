import { nothing } from '../../core/codec.ts';
import { unanswered, WeftnetError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { Runtime } from '../../core/tasks.ts';
import { search, searchBelow } from '../../overlays/skip-graph/search.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { keyOf } from '../disk/volume.ts';
import type { ShardHost } from '../host.ts';
import { Leaderless } from '../leaderless.ts';
import { membersOf } from '../raft/entries.ts';
import { retired } from '../raft/messages.ts';
import { hashedSpace, justBelow } from '../range.ts';
import type { Replica } from '../replica.ts';
import { type Addressed, type Reply, shardMethod } from '../routing/protocol.ts';
import type { ShardService } from '../service.ts';
import { type Estate, estate, type ShardState } from '../shard-state.ts';
import type { BucketFinder } from './finder.ts';
import type { BucketGraph } from './graph.ts';
import type { Heat } from './heat.ts';
import { firstOf } from './links.ts';

type AbsorbRequest = Addressed & { estate: Estate };

/** Sent to whichever bucket holds the place just below the frozen one. It answers once that is no longer linked. */
const absorbMethod = shardMethod<AbsorbRequest, undefined>(88, 'bucket.absorb', { estate }, nothing);

/** A frozen bucket serves nothing until its neighbour has absorbed it, so few are frozen at a time. */
const maxAtOnce = 4;
const absorbTimeoutMs = 3000;
const leaderlessForMs = 10_000;

/** A time in which no record of a bucket has changed. */
interface Rest {
  readonly version: number;
  since: number;
  /** When it was found not to be empty. A split can empty it with no write. */
  neededInEpoch: number;
}

/**
 * Retires empty buckets, so that a queue leaves no trail. The bucket freezes through its own log; its left neighbour
 * absorbs it through its own; then its members drop it. Any later leader takes up the work from the frozen state.
 */
export class Retirement {
  private readonly rests = new WeakMap<Replica, Rest>();
  private readonly busy = new Set<Replica>();

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Rpc,
    private readonly host: Pick<ShardHost, 'held' | 'find' | 'retire' | 'tuning' | 'onTick' | 'onReshaped'>,
    private readonly service: ShardService,
    private readonly finder: BucketFinder,
    private readonly graph: BucketGraph,
    private readonly heat: Heat,
  ) {
    rpc.handle(absorbMethod, (request) => this.absorb(request));
    host.onTick(() => {
      for (const replica of host.held) if (replica.raft.leadership) this.consider(replica);
    });
    host.onReshaped((replica) => replica.state?.isFrozen && runtime.tasks.soon(() => this.consider(replica)));
    const leaderless = new Leaderless(host.held);
    runtime.tasks.every(leaderlessForMs, () => this.dropOrphans(leaderless.stillWithout()));
  }

  private consider(replica: Replica): void {
    const { state, raft } = replica;
    if (!state || state.space === hashedSpace || state.start === '' || this.busy.has(replica)) return;
    if (!raft.leadership?.canServe || !(state.isFrozen || this.isDue(replica, state))) return;
    this.busy.add(replica);
    const work = state.isFrozen ? this.retire(replica, state) : this.freezeIfEmpty(replica, state);
    this.runtime.tasks.spawn(() => work.finally(() => this.busy.delete(replica)));
  }

  /** Once for each state in which the bucket comes to rest. */
  private isDue(replica: Replica, { version, epoch, machine }: ShardState): boolean {
    const now = this.runtime.clock.now();
    const { retireAfterMs, hotRequests } = this.host.tuning;
    const rest = this.rests.get(replica);
    if (rest?.version !== version) this.rests.set(replica, { version, since: now, neededInEpoch: 0 });
    if (rest?.version !== version || rest.neededInEpoch === epoch || now - rest.since < retireAfterMs) return false;
    return this.busy.size < maxAtOnce && this.heat.perSecond(replica) < hotRequests / 8 && machine.mayRetire;
  }

  private async freezeIfEmpty(replica: Replica, state: ShardState): Promise<void> {
    const { raft } = replica;
    const { commit } = raft;
    const { epoch, space, start, end } = state;
    const rest = this.rests.get(replica) as Rest;
    // Well below half of the size at which a bucket splits, or fences alone could be split off and absorbed for ever.
    const maxBytes = Math.min(limits.pageBytes, this.host.tuning.bucketBytes / 4);
    const records = await state.read({ gte: keyOf(space, start), lt: keyOf(space, end) }, 1);
    if (records.entries.length > 0 || !(await rowsOf(state, maxBytes))) {
      rest.neededInEpoch = epoch;
      return;
    }
    // Freezing next to a bucket that cannot absorb it would put this range out of service too.
    const neighbour = this.graph.nodeOf(replica)?.neighbours().left[0];
    if (!(await searchBelow(this.finder.ask, neighbour ? [neighbour] : [], firstOf(state), start))) {
      rest.since = this.runtime.clock.now();
      return;
    }
    // The entry follows the state that was read directly, so the bucket is still empty when it is applied.
    const isUnchanged = replica.state === state && raft.log.lastIndex === commit;
    if (isUnchanged && raft.leadership?.isSettled && replica.recallCopies()) replica.proposeFreeze();
  }

  private async retire(replica: Replica, state: ShardState): Promise<void> {
    const members = membersOf(replica.raft.config);
    const node = this.graph.nodeOf(replica);
    const rows = await rowsOf(state, Number.POSITIVE_INFINITY);
    // The rows of a replica that has been dropped meanwhile may be half deleted.
    if (!rows || replica.state !== state) return;
    const request = {
      shard: 0,
      place: justBelow(state.start),
      estate: { id: replica.shard, state: state.save(false), rows },
    };
    await this.finder
      .routerFor(state.space, state.first)
      .read(absorbMethod, request, { timeoutMs: absorbTimeoutMs }, () => {});
    for (const member of members) if (member.id !== this.rpc.self.id) this.rpc.notify(member, retired, replica.shard);
    this.host.retire(replica);
    this.runtime.tasks.spawn(() => node?.remove());
  }

  private absorb(request: AbsorbRequest): Reply<undefined> {
    const replica = this.host.find(request.shard);
    const state = replica?.serving(request.place);
    if (!replica || !state) return this.service.redirect(request);
    // While the frozen bucket is not absorbed, the one that holds the place below it links to it.
    if (state.right?.id !== request.estate.id) return { kind: 'answer', answer: undefined };
    if (replica.raft.leadership?.isSettled && replica.recallCopies()) replica.proposeAbsorb(request.estate);
    throw new WeftnetError('OVERLOADED', 'The bucket is being absorbed.');
  }

  /** A replica that missed its bucket's end, and whose fellows have all gone, learns it from the chain itself. */
  private async dropOrphans(leaderless: Replica[]): Promise<void> {
    for (const replica of leaderless) {
      const { state } = replica;
      if (!state || state.space === hashedSpace) continue;
      const found = await search(this.finder.ask, [], firstOf(state), state.start).catch(unanswered);
      if (found && found.bucket.id !== replica.shard) this.host.retire(replica);
    }
  }
}

/** What a bucket holds besides records; nothing if it has a record, or too much else. */
async function rowsOf(
  { volume, space, start, end }: ShardState,
  maxBytes: number,
): Promise<Estate['rows'] | undefined> {
  const rows: Estate['rows'] = [];
  let bytes = 0;
  for await (const page of volume.pages({ start, end })) {
    for (const [key, value] of page) {
      bytes += key.length + value.length;
      if (key.startsWith(keyOf(space, '')) || bytes > maxBytes) return undefined;
      rows.push({ key, value });
    }
  }
  return rows;
}
