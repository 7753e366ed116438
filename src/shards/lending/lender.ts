import type { Peer } from '../../core/ids.ts';
import type { Clock } from '../../core/ports.ts';
import { type LoanOffice, Loans } from './loans.ts';
import { loanMs } from './protocol.ts';

/** The shard, as its leader has it during one term. */
export interface LendingShard {
  /** The committed flag that tells every later leader that copies may be out. */
  readonly isLending: boolean;
  /** Whether every change of the flag, the members or the range is committed, and no hand-over has begun. */
  readonly isSettled: boolean;
  readonly takesEntries: boolean;
  readonly lastIndex: number;
  readonly appliedIndex: number;
  /** The time that a write would carry now, or the shard's own if that is later. */
  readonly time: number;
  proposeLending(isLending: boolean): void;
}

export interface PendingWrite {
  /** Every key whose record it may change, other than by the passing of time. */
  readonly keys: readonly string[];
  /** Puts it in the log, with a time no later than this. */
  propose(time: number): void;
  /** It was never proposed, and belongs to the next leader. */
  turnAway(): void;
}

/** The flag costs a failover one loan's wait, so a shard that lends nothing takes it down. */
const idleMs = 5000;
/** A planned change that is no longer asked for after this long has been called off. */
const recallForMs = 2000;
/** A loan ends this long before its record, so that it is off the books by then. */
const expiryMarginMs = 300;

/**
 * One leader's lending of one shard's records. It keeps one rule: no write enters the log while a copy that it would
 * make stale may be in use, and no copy is lent while such a write is in the log and not applied.
 */
export class Lender {
  private readonly loans: Loans;
  /** Oldest first. `index` is at or after the key's last write in the log, and infinite while one is held. */
  private readonly written = new Map<string, { index: number; at: number; isRepeat: boolean }>();
  private readonly held: PendingWrite[] = [];
  /** Until then, copies from an earlier leader may be out, and nobody knows of which keys. */
  private inheritedUntil: number | undefined;
  private recallsUntil = Number.NEGATIVE_INFINITY;
  private latestTime = 0;
  private readonly startedAt: number;
  private wantedAt: number;

  constructor(
    private readonly clock: Clock,
    office: LoanOffice,
    private readonly shard: LendingShard,
    /** A key that is written twice within this time is not lent until it has gone unwritten for as long. */
    private readonly quietMs: number,
  ) {
    this.loans = new Loans(office, () => this.release());
    this.startedAt = clock.now();
    this.wantedAt = this.startedAt;
    if (shard.isLending) this.inheritedUntil = this.startedAt + loanMs;
  }

  /** Whether it can be thrown away. */
  get isIdle(): boolean {
    return !this.shard.isLending && this.shard.isSettled && this.held.length === 0 && this.isUnwanted;
  }

  private get isUnwanted(): boolean {
    const now = this.clock.now();
    return now - this.wantedAt > idleMs && now >= this.recallsUntil;
  }

  isWrittenOften(key: string): boolean {
    return this.written.get(key)?.isRepeat === true;
  }

  /** For how long the holder may keep what it reads in this same moment; 0 if not at all. */
  lend(key: string, holder: Peer, expiresAt: number): number {
    const { shard } = this;
    const now = this.clock.now();
    const last = this.written.get(key);
    if (last && (last.isRepeat || last.index > shard.appliedIndex)) return 0;
    if (now < this.recallsUntil || !shard.isSettled) return 0;
    this.wantedAt = now;
    if (!shard.isLending) {
      // Watching the writes for a moment first keeps a busy counter from raising the flag.
      if (now - this.startedAt >= this.quietMs / 4) shard.proposeLending(true);
      return 0;
    }
    const leftMs =
      expiresAt === Number.POSITIVE_INFINITY ? expiresAt : expiresAt - Math.max(shard.time, this.latestTime);
    const lentMs = Math.floor(Math.min(loanMs, leftMs - expiryMarginMs));
    return lentMs > 0 && this.loans.add(key, holder, now + lentMs, expiresAt) ? lentMs : 0;
  }

  /** Proposes the write now, or as soon as no copy stands in its way. */
  admit(write: PendingWrite, wasHeld = false): void {
    const { shard, loans, written } = this;
    const { time } = shard;
    // Any write moves the shard's time, which ends a lent record early if the clocks have jumped.
    const endsLent = time >= loans.earliestExpiry;
    const isLent = write.keys.some((key) => loans.has(key));
    const mustWait = isLent || endsLent || this.inheritedUntil !== undefined || !shard.takesEntries;
    if (mustWait) this.held.push(write);
    else {
      this.latestTime = Math.max(this.latestTime, time);
      write.propose(time);
    }
    const index = mustWait ? Number.POSITIVE_INFINITY : shard.lastIndex;
    const at = this.clock.now();
    for (const key of write.keys) {
      const isRepeat = wasHeld ? this.isWrittenOften(key) : written.has(key);
      written.delete(key);
      written.set(key, { index, at, isRepeat });
    }
    if (endsLent) this.recallAll();
    else if (isLent) loans.recall(write.keys);
  }

  /** Stops lending for a while, and takes the flag down once every copy is back. */
  recallAll(): void {
    this.recallsUntil = this.clock.now() + recallForMs;
    this.loans.recall();
    this.lowerFlag();
  }

  tick(): void {
    const now = this.clock.now();
    this.loans.sweep(now);
    if (this.inheritedUntil !== undefined && now >= this.inheritedUntil) this.inheritedUntil = undefined;
    for (const [key, { index, at }] of this.written) {
      if (index > this.shard.appliedIndex || now - at < this.quietMs) break;
      this.written.delete(key);
    }
    this.release();
  }

  /** The term is over. The flag makes the next leader wait for the copies that are still out. */
  end(): void {
    this.loans.sweep(Number.POSITIVE_INFINITY);
    for (const write of this.held.splice(0)) write.turnAway();
  }

  private release(): void {
    for (const write of this.held.splice(0)) this.admit(write, true);
    if (this.isUnwanted || this.clock.now() < this.recallsUntil) this.lowerFlag();
  }

  private lowerFlag(): void {
    const { shard } = this;
    const isAllBack = this.loans.isEmpty && this.inheritedUntil === undefined;
    if (isAllBack && shard.isLending && shard.isSettled) shard.proposeLending(false);
  }
}
