import { unanswered } from '../../core/errors.ts';
import { cacheWhole } from '../holding/cache.ts';
import type { Copies } from '../holding/copies.ts';
import type { Standing } from '../messages.ts';
import { maxShortFiles } from '../report.ts';
import type { Keeper } from './keeper.ts';
import { Partners } from './partners.ts';
import { type RepairContext, Replicator } from './replicator.ts';

const tickMs = 1000;
const reviewsAtOnce = 8;
/** With nothing amiss, a node looks at one file each tick at most, and at each file no more often than this. */
const roundMs = 60_000;
const retryStepMs = 2000;
/** However often a link fails and returns. */
const reviewAllEveryMs = 10_000;
/** A process that stood still for this long may have missed a removal without seeing anybody go. */
const pausedMs = 3000;

interface Care {
  dueAt: number;
  reviewedAt: number;
  failures: number;
  recordVersion: number;
  /** It lacks a copy that the mesh has a node for, or is not known not to. */
  isShort: boolean;
  /** It has fewer copies or zones than it could use, so a new member is worth a look. */
  isWanting: boolean;
}

/**
 * Decides when each of this node's copies is reviewed. Every holder watches the others on the record, so repair
 * depends on no one node, and a file costs nothing until one of them changes. A slow round catches what was missed.
 */
export class Auditor {
  private readonly cares = new Map<string, Care>();
  private readonly partners: Partners;
  private readonly reviewing = new Set<string>();
  private readonly due = new Set<string>();
  private allDueAt = Number.NEGATIVE_INFINITY;
  private tickedAtWall: number | undefined;

  constructor(
    private readonly context: RepairContext,
    private readonly copies: Copies,
    private readonly keeper: Keeper,
  ) {
    this.partners = new Partners(context);
  }

  /** What happened while this node was away shows in the records. */
  start(): void {
    this.reviewAll();
    this.context.runtime.tasks.every(tickMs, () => this.tick());
  }

  track(id: string, isPinned: boolean): void {
    const times = { dueAt: Number.POSITIVE_INFINITY, reviewedAt: this.context.runtime.clock.now() };
    this.cares.set(id, { ...times, failures: 0, recordVersion: 0, isShort: isPinned, isWanting: false });
  }

  forget(id: string): void {
    this.partners.forget(id);
    this.cares.delete(id);
    this.due.delete(id);
  }

  recordVersionOf(id: string): number {
    return this.cares.get(id)?.recordVersion ?? 0;
  }

  shortFiles(): string[] {
    const short = [...this.cares].flatMap(([id, { isShort }]) => (isShort ? id : []));
    return [...new Set([...short, ...this.partners.exposed()])].slice(0, maxShortFiles);
  }

  review(id: string, afterMs = 0): void {
    const care = this.cares.get(id);
    if (!care) return;
    if (afterMs > 0) care.dueAt = Math.min(care.dueAt, this.context.runtime.clock.now() + afterMs);
    else this.due.add(id);
    this.work();
  }

  reviewAll(): void {
    const now = this.context.runtime.clock.now();
    if (this.allDueAt > now) return;
    this.allDueAt = Math.max(now + 1, this.allDueAt + reviewAllEveryMs);
    for (const id of this.cares.keys()) this.review(id, this.allDueAt - now);
  }

  membersChanged(): void {
    for (const [id, { isWanting }] of this.cares) if (isWanting || this.reviewing.has(id)) this.review(id, tickMs);
  }

  private tick(): void {
    const { clock } = this.context.runtime;
    const now = clock.now();
    if (clock.wall() - (this.tickedAtWall ?? clock.wall()) > pausedMs) this.reviewAll();
    this.tickedAtWall = clock.wall();
    for (const id of this.partners.takeDisturbed()) this.due.add(id);
    let stalest = { id: '', at: now - roundMs };
    for (const [id, { dueAt, reviewedAt }] of this.cares) {
      if (dueAt <= now) this.due.add(id);
      else if (reviewedAt < stalest.at && !this.reviewing.has(id)) stalest = { id, at: reviewedAt };
    }
    if (stalest.id && this.due.size === 0) this.due.add(stalest.id);
    this.work();
  }

  private work(): void {
    const { clock, tasks } = this.context.runtime;
    for (const id of this.due) {
      if (this.reviewing.size >= reviewsAtOnce) return;
      const care = this.cares.get(id);
      if (!care || this.reviewing.has(id)) continue;
      this.due.delete(id);
      this.reviewing.add(id);
      care.dueAt = Number.POSITIVE_INFINITY;
      tasks.spawn(async () => {
        const standing = await this.settle(id, care).catch(unanswered);
        const isSettled = standing?.kind === 'secure' || standing?.kind === 'absent';
        if (standing) care.isShort = !isSettled;
        care.isWanting = !isSettled || (standing.kind === 'secure' && !standing.isIdeal);
        care.reviewedAt = clock.now();
        care.failures = isSettled ? 0 : care.failures + 1;
        this.reviewing.delete(id);
        if (!isSettled) this.review(id, Math.min(roundMs / 4, retryStepMs * care.failures));
        this.work();
      });
    }
  }

  /** `absent` also if the file exists, and is not this node's concern. */
  private async settle(id: string, care: Care): Promise<Standing> {
    const { keeper, context } = this;
    const { self } = context.rpc;
    const record = await keeper.reconcile(id);
    const listed = record?.holders.find((holder) => holder.id === self.id);
    // The copy may have been deleted meanwhile, and even made anew.
    if (!record || this.cares.get(id) !== care) return { kind: 'absent' };
    care.recordVersion = record.version;
    this.partners.set(id, listed ? record.holders.filter((holder) => holder !== listed) : []);
    const copy = this.copies.get(id);
    if (!listed) {
      if (copy?.kind === 'cached' && !copy.isWhole) await cacheWhole(context, this.copies, id);
      return { kind: 'absent' };
    }
    care.isShort ||= !copy?.isSound;
    // Pinning again puts a new address or zone on the record.
    if (listed.address !== self.address || listed.zone !== context.zone) await keeper.pin(id);
    return new Replicator(context, id, false).run();
  }
}
