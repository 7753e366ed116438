import { newToken } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import { type Heat, heatWindowMs } from '../buckets/heat.ts';
import { placeIn } from '../disk/volume.ts';
import type { ShardHost } from '../host.ts';
import { hashedSpace, midpoint, shareOf } from '../range.ts';
import type { Replica } from '../replica.ts';
import type { ShardState } from '../shard-state.ts';
import type { Ledger } from './ledger.ts';

/** A shard is measured again only after it may have grown by this factor. */
const slack = 1.25;
/** Past this many buckets on a node, they grow larger as well as more, and load alone splits none. */
const manyBuckets = 48;
const sizeSamples = 256;

/** Splits shards that are too large to move quickly, too wide for the mesh to balance, or too busy for one node. */
export class Splitter {
  private isMeasuring = false;
  /** Sizes that were measured and gave no split. */
  private readonly measured = new WeakMap<ShardState, number>();
  /** Splits that wait for their shard to be settled. */
  private readonly wanted = new Map<Replica, { state: ShardState; end: string; at: string }>();

  constructor(
    private readonly runtime: Runtime,
    private readonly host: Pick<ShardHost, 'held' | 'led' | 'self' | 'tuning' | 'onTick'>,
    private readonly ledger: Ledger,
    heat: Heat,
  ) {
    host.onTick(() => this.splitLarge());
    runtime.tasks.every(heatWindowMs, () => {
      heat.turn();
      for (const replica of host.led()) {
        if (heat.perSecond(replica) < host.tuning.hotRequests || ledger.load.bucketsHeld >= manyBuckets) continue;
        this.want(replica, heat.divider(replica));
      }
    });
  }

  /** Whether it started a split. */
  splitIfWide(replica: Replica, meshSize: number): boolean {
    const { state } = replica;
    const isWide = state?.space === hashedSpace && shareOf(state) * this.host.tuning.shardsPerNode * meshSize > 1;
    return isWide && this.split(replica, midpoint(state));
  }

  private splitLarge(): void {
    for (const [replica, { state, end, at }] of this.wanted) {
      const isMoot = replica.state !== state || state.end !== end || !replica.raft.leadership;
      if (isMoot || this.split(replica, at)) this.wanted.delete(replica);
    }
    if (this.isMeasuring) return;
    const { splitBytes, bucketBytes } = this.host.tuning;
    let bucketLimit: number | undefined;
    for (const replica of this.host.held) {
      const { state, raft } = replica;
      if (
        !state ||
        !raft.leadership?.isSettled ||
        state.bytes <= Math.min(splitBytes, bucketBytes) ||
        this.wanted.has(replica)
      )
        continue;
      bucketLimit ??= Math.min(splitBytes, bucketBytes * Math.max(1, this.ledger.load.bucketsHeld / manyBuckets));
      const limit = state.space === hashedSpace ? splitBytes : bucketLimit;
      if (state.bytes <= slack * Math.max(limit, this.measured.get(state) ?? 0)) continue;
      return this.runtime.tasks.spawn(() => this.measure(replica, state, limit));
    }
  }

  private async measure(replica: Replica, state: ShardState, limit: number): Promise<void> {
    const { start, end, bytes: estimate } = state;
    const samples: string[] = [];
    let bytes = 0;
    this.isMeasuring = true;
    for await (const page of state.volume.pages({ start, end })) {
      for (const [key, value] of page) {
        bytes += key.length + value.length;
        while (samples.length < (bytes * sizeSamples) / estimate) samples.push(placeIn(key));
      }
    }
    this.isMeasuring = false;
    if (replica.state === state && state.end === end) {
      state.bytes += bytes - estimate;
      const at = state.space === hashedSpace ? midpoint(state) : median(samples);
      if (bytes > limit && at) this.want(replica, at);
      else this.measured.set(state, bytes);
    }
    this.splitLarge();
  }

  private want(replica: Replica, at: string | undefined): void {
    const { state } = replica;
    if (!state || !at || at <= state.start || !state.holds(at)) return;
    this.measured.delete(state);
    this.wanted.set(replica, { state, end: state.end, at });
  }

  private split(replica: Replica, at: string | undefined): boolean {
    const { state, raft } = replica;
    if (!at || !state?.holds(at) || !raft.leadership?.isSettled) return false;
    if (!replica.recallCopies()) {
      this.want(replica, at);
      return false;
    }
    // A new bucket starts under the least busy voter, which is what relieves a hot one.
    let heir = { id: this.host.self, led: this.ledger.load.bucketsLed };
    for (const { peer, isVoter, isCaughtUp, watched } of state.space === hashedSpace ? [] : raft.leadership.followers) {
      const { load } = watched;
      if (isVoter && isCaughtUp && load?.state === 'active' && load.bucketsLed < heir.led)
        heir = { id: peer.id, led: load.bucketsLed };
    }
    replica.proposeSplit({ at, child: newToken(this.runtime.random), heir: heir.id });
    return true;
  }
}

/** The middle place by size, or the next one if that would leave the left half empty. */
function median(samples: string[]): string | undefined {
  samples.sort();
  return samples.slice(samples.length >> 1).find((place) => place !== samples[0]);
}
