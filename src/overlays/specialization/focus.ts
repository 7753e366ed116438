import { apart, loads, offset } from './profile.ts';

/** Without a least range, a node under lasting load would end up covering nothing. */
export const minRange = 1 / 1024;
const narrowing = 0.8;
const widening = 1.08;
/** What is left of the demand after each step. */
const memory = 0.8;
/** Requests from outside the range count for less, so that two hot spots do not leave the peak between them. */
const outsideWeight = 0.2;
/** Demand has a peak if it is at least this much, and this concentrated. */
const leastDemand = 3;
const leastConcentration = 0.5;
const following = 0.3;
const drifting = 0.03;

const turn = 2 * Math.PI;

/** A node's peak and range, and how they move. */
export class Focus {
  range = 1;
  /** Requests as vectors on the circle, since the plain mean of keys on both sides of 0 is on the far side. */
  private x = 0;
  private y = 0;
  private demand = 0;

  constructor(public peak: number) {}

  requested(point: number): void {
    const weight = apart(this.peak, point) <= this.range / 2 ? 1 : outsideWeight;
    this.x += weight * Math.cos(turn * point);
    this.y += weight * Math.sin(turn * point);
    this.demand += weight;
  }

  /** `overloaded` gives the peak of a node that could use help. */
  step(load: number, overloaded: () => number | undefined): void {
    const { x, y, demand } = this;
    if (demand >= leastDemand && Math.hypot(x, y) >= leastConcentration * demand) {
      this.moveToward(Math.atan2(y, x) / turn, following);
    } else if (load < loads.idle && this.range < 1) this.moveToward(overloaded() ?? this.peak, drifting);
    if (load > loads.busy) this.range = Math.max(minRange, this.range * narrowing);
    else if (load < loads.light) this.range = Math.min(1, this.range * widening ** (load < loads.idle ? 2 : 1));
    this.x *= memory;
    this.y *= memory;
    this.demand *= memory;
  }

  private moveToward(point: number, share: number): void {
    this.peak = (this.peak + share * offset(this.peak, point) + 1) % 1;
  }
}
