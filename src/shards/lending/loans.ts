import type { Peer } from '../../core/ids.ts';

interface Loan {
  readonly holder: Peer;
  /** On the monotonic clock alone: if that stands still, the loan only seems to last longer. */
  until: number;
  /** The shard's time at which the record ends by itself. */
  readonly expiresAt: number;
  isRecalled: boolean;
}

/** What all the shards of one node share. */
export interface LoanOffice {
  /** Loans that are out, which bounds their memory. */
  count: number;
  /** Calls `returned` only if the holder answers. */
  recall(holder: Peer, keys: string[], returned: () => void): void;
}

const maxLoans = 2 ** 17;
/** A write costs a message to each. Further readers are served by the specialists among them. */
const maxHolders = 512;

/** Who may hold a copy of which key of one shard. A loan leaves only by its holder's word, or by running out. */
export class Loans {
  /** No lent record expires before this. */
  earliestExpiry = Number.POSITIVE_INFINITY;
  private readonly byKey = new Map<string, Loan[]>();

  constructor(
    private readonly office: LoanOffice,
    /** Called when the last copy of some key has come back. */
    private readonly onReturn: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.byKey.size === 0;
  }

  has(key: string): boolean {
    return this.byKey.has(key);
  }

  /** Whether the loan is on the books. */
  add(key: string, holder: Peer, until: number, expiresAt: number): boolean {
    const loans = this.byKey.get(key) ?? [];
    const earlier = loans.find((loan) => loan.holder.id === holder.id);
    // The answer to the recall would strike out the new loan with the old.
    if (earlier?.isRecalled) return false;
    if (earlier) earlier.until = Math.max(earlier.until, until);
    else {
      if (loans.length >= maxHolders || this.office.count >= maxLoans) return false;
      if (loans.push({ holder, until, expiresAt, isRecalled: false }) === 1) this.byKey.set(key, loans);
      this.office.count++;
    }
    this.earliestExpiry = Math.min(this.earliestExpiry, expiresAt);
    return true;
  }

  /** Asks each holder once. One that does not answer is waited out. */
  recall(keys: Iterable<string> = this.byKey.keys()): void {
    const byHolder = new Map<string, { holder: Peer; loans: Map<string, Loan> }>();
    for (const key of keys) {
      for (const loan of this.byKey.get(key) ?? []) {
        if (loan.isRecalled) continue;
        loan.isRecalled = true;
        const { holder } = loan;
        const batch = byHolder.get(holder.id) ?? { holder, loans: new Map() };
        byHolder.set(holder.id, batch);
        batch.loans.set(key, loan);
      }
    }
    for (const { holder, loans } of byHolder.values()) {
      this.office.recall(holder, [...loans.keys()], () => {
        for (const [key, returned] of loans) this.strike(key, (loan) => loan === returned);
        if ([...loans.keys()].some((key) => !this.has(key))) this.onReturn();
      });
    }
  }

  /** Forgets the loans that have run out by this time. */
  sweep(now: number): void {
    const hasRunOut = (loan: Loan): boolean => loan.until <= now;
    this.earliestExpiry = Number.POSITIVE_INFINITY;
    for (const [key, loans] of this.byKey) {
      for (const loan of loans)
        if (!hasRunOut(loan)) this.earliestExpiry = Math.min(this.earliestExpiry, loan.expiresAt);
      if (loans.some(hasRunOut)) this.strike(key, hasRunOut);
    }
  }

  private strike(key: string, isOver: (loan: Loan) => boolean): void {
    const loans = this.byKey.get(key) ?? [];
    const left = loans.filter((loan) => !isOver(loan));
    this.office.count -= loans.length - left.length;
    if (left.length > 0) this.byKey.set(key, left);
    else this.byKey.delete(key);
  }
}
