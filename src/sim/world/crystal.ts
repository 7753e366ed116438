import type { Scheduler } from './scheduler.ts';

const firstWallMs = Date.UTC(2030, 0, 1);

/** A machine's own measure of time, which may run fast or slow, and outlives its processes. */
export class Crystal {
  rate = 1;
  wallOffsetMs = 0;
  private elapsedAtChangeMs = 0;
  private changedAt = 0;

  constructor(private readonly scheduler: Scheduler) {}

  elapsedMs(): number {
    return this.elapsedAtChangeMs + (this.scheduler.now - this.changedAt) * this.rate;
  }

  wall(): number {
    return Math.floor(firstWallMs + this.wallOffsetMs + this.elapsedMs());
  }

  setRate(rate: number): void {
    this.elapsedAtChangeMs = this.elapsedMs();
    this.changedAt = this.scheduler.now;
    this.rate = rate;
  }
}
