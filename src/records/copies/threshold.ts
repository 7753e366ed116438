const fewestReads = 3;
const mostReads = 8;
const loansPerReview = 2000;
/** A loan costs about as much as the reads that it must spare to be worth taking. */
const leastHitsPerLoan = 1.5;
const relaxAfterMs = 10_000;
const sampleEvery = 7;

/**
 * How often a process must read a key in a second before it borrows it. Under a fast, even load many keys pass a low
 * mark by chance and are not read again, so the mark rises while loans do not pay, and sinks back when it is left alone.
 */
export class Threshold {
  private reads = fewestReads;
  private loans = 0;
  private hitsBefore = 0;
  private relaxAt = 0;
  private skipped = 0;

  /** While the mark is raised, counting every read would cost more than the loans that it finds. */
  skipsRead(): boolean {
    if (this.reads === fewestReads) return false;
    this.skipped = (this.skipped + 1) % sampleEvery;
    return this.skipped !== 0;
  }

  at(now: number): number {
    if (this.reads > fewestReads && now >= this.relaxAt) {
      this.reads--;
      this.relaxAt = now + relaxAfterMs;
    }
    return this.reads;
  }

  /** `hits` counts all reads so far that a copy has answered. */
  noteLoan(hits: number, now: number): void {
    if (++this.loans < loansPerReview) return;
    if (hits - this.hitsBefore < leastHitsPerLoan * this.loans) {
      this.reads = Math.min(mostReads, this.reads + 1);
      this.relaxAt = now + relaxAfterMs;
    }
    this.loans = 0;
    this.hitsBefore = hits;
  }
}
