import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Copies } from '../holding/copies.ts';
import type { Keeper } from './keeper.ts';
import { type RepairContext, Replicator } from './replicator.ts';

const tickMs = 1000;
const reviewsAtOnce = 8;
/** With nothing amiss, a node looks at one file each tick at most, and at each file no more often than this. */
const roundMs = 60_000;
const firstRetryMs = 2000;

interface Care {
  dueAt: number;
  reviewedAt: number;
  failures: number;
  /** The others on its record, if this node is on it. */
  partners: readonly Peer[];
  /** It has fewer copies or zones than it could use, so a new member is worth a look. */
  isWanting: boolean;
}

interface Partner {
  readonly peer: Peer;
  readonly files: Set<string>;
  /** What was last seen of it: a change is a reason to review the files. */
  seen: string | undefined;
}

/**
 * Decides when each of this node's copies is reviewed. Every holder watches the others on the record, so repair
 * depends on no one node, and a file costs nothing until one of them changes. A slow round catches what was missed.
 */
export class Auditor {
  private readonly cares = new Map<string, Care>();
  private readonly partners = new Map<string, Partner>();
  private readonly reviewing = new Set<string>();
  private readonly due = new Set<string>();
  private isStarted = false;

  constructor(
    private readonly context: RepairContext,
    private readonly copies: Copies,
    private readonly keeper: Keeper,
    /** Checks a little of a copy against its hashes. */
    private readonly scrub: (id: string) => Promise<void>,
  ) {}

  /** What happened while this node was away shows in the records. */
  start(): void {
    this.isStarted = true;
    this.reviewAll();
    this.context.runtime.tasks.every(tickMs, () => this.tick());
  }

  track(id: string): void {
    const reviewedAt = this.context.runtime.clock.now();
    this.cares.set(id, { dueAt: Number.POSITIVE_INFINITY, reviewedAt, failures: 0, partners: [], isWanting: false });
  }

  forget(id: string): void {
    this.setPartners(id, []);
    this.cares.delete(id);
    this.due.delete(id);
  }

  review(id: string, afterMs = 0): void {
    const care = this.cares.get(id);
    if (!care) return;
    if (afterMs > 0) care.dueAt = Math.min(care.dueAt, this.context.runtime.clock.now() + afterMs);
    else this.due.add(id);
    this.work();
  }

  reviewAll(): void {
    for (const id of this.cares.keys()) this.review(id, tickMs / 2);
  }

  membersChanged(): void {
    for (const [id, { isWanting }] of this.cares) if (isWanting) this.review(id, tickMs);
  }

  private tick(): void {
    const { peers, rpc, runtime, replaceAfterMs } = this.context;
    const now = runtime.clock.now();
    for (const partner of this.partners.values()) {
      const { awayMs, load } = peers.watch(partner.peer);
      const life = rpc.lifeOf(partner.peer);
      const seen = awayMs >= replaceAfterMs ? 'gone' : life && load ? life : partner.seen;
      if (seen !== partner.seen && (partner.seen || seen === 'gone')) for (const id of partner.files) this.due.add(id);
      partner.seen = seen;
    }
    let stalest: { id: string; at: number } = { id: '', at: now - roundMs };
    for (const [id, { dueAt, reviewedAt }] of this.cares) {
      if (dueAt <= now) this.due.add(id);
      else if (reviewedAt < stalest.at && !this.reviewing.has(id)) stalest = { id, at: reviewedAt };
    }
    if (stalest.id && this.due.size === 0) {
      runtime.tasks.spawn(() => this.scrub(stalest.id));
      this.due.add(stalest.id);
    }
    this.work();
  }

  private work(): void {
    const { clock, tasks } = this.context.runtime;
    for (const id of this.due) {
      if (this.reviewing.size >= reviewsAtOnce || !this.isStarted) return;
      const care = this.cares.get(id);
      if (!care || this.reviewing.has(id)) continue;
      this.due.delete(id);
      this.reviewing.add(id);
      care.dueAt = Number.POSITIVE_INFINITY;
      tasks.spawn(async () => {
        const isSettled = await this.settle(id, care).catch(unanswered);
        care.reviewedAt = clock.now();
        care.failures = isSettled ? 0 : care.failures + 1;
        this.reviewing.delete(id);
        if (!isSettled) this.review(id, Math.min(roundMs / 4, firstRetryMs * care.failures));
        this.work();
      });
    }
  }

  /** Resolves to whether nothing more is to be done for now. */
  private async settle(id: string, care: Care): Promise<boolean> {
    const { keeper, context } = this;
    const { self } = context.rpc;
    const record = await keeper.reconcile(id);
    const listed = record?.holders.find((holder) => holder.id === self.id);
    this.setPartners(id, listed ? (record?.holders ?? []).filter((holder) => holder !== listed) : []);
    care.isWanting = false;
    if (!record) return true;
    if (!listed) {
      const copy = this.copies.get(id);
      if (copy?.kind === 'cached' && !copy.isWhole) await keeper.mendCached(record);
      return true;
    }
    // Pinning again puts a new address or zone on the record.
    if (listed.address !== self.address || listed.zone !== context.zone) await keeper.pin(id);
    const standing = await new Replicator(context, id, false).run();
    care.isWanting = standing.kind !== 'secure' || !standing.isIdeal;
    return standing.kind === 'secure';
  }

  private setPartners(id: string, peers: readonly Peer[]): void {
    const care = this.cares.get(id);
    if (!care) return;
    for (const peer of peers) {
      const partner = this.partners.get(peer.id) ?? { peer, files: new Set(), seen: undefined };
      this.partners.set(peer.id, partner);
      partner.files.add(id);
    }
    for (const former of care.partners.filter((one) => !peers.some((peer) => peer.id === one.id))) {
      const partner = this.partners.get(former.id);
      if (partner?.files.delete(id) && partner.files.size === 0) this.partners.delete(former.id);
    }
    care.partners = peers;
  }
}
