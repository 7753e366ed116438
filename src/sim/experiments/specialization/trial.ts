import { unanswered } from '../../../core/errors.ts';
import { percentile, rounded } from '../statistics.ts';
import type { Demand } from './demands.ts';
import type { Model } from './model.ts';
import { versionIn } from './origin.ts';

export const inTimeMs = 500;
export const enough = 0.99;
export const writeEveryMs = 3000;
export const stepSeconds = 2;
export const growth = 1.15;

/** What became of the reads of some seconds. */
export interface Stretch {
  readonly offered: number;
  /** Answered in time, each second. */
  readonly answered: number;
  readonly isEnough: boolean;
  readonly p99Ms: number;
  readonly busiestShare: number;
}

/** Reads arrive at random at a set rate, whether or not earlier ones were answered. Popular keys are also written. */
export class Trial {
  /** Reads that missed a write which had been acknowledged before they began. */
  stale = 0;
  private readonly acknowledged = new Map<string, number>();
  private tookMs: number[] = [];
  private writeAt = writeEveryMs;

  constructor(
    readonly model: Model,
    private readonly demand: Demand,
  ) {}

  /** A read counts in the stretch in which it ends. */
  async offer(perSecond: number, seconds: number): Promise<Stretch> {
    const { world, nodes } = this.model;
    const endsAt = world.now + 1000 * seconds;
    const before = nodes.map(({ station }) => station.served);
    this.tookMs = [];
    const arrive = (): void => {
      if (world.now >= endsAt) return;
      this.read();
      world.network.scheduler.after(world.random.gap(1000) / perSecond, arrive);
    };
    arrive();
    await world.runFor(1000 * seconds);
    const { tookMs } = this;
    const answered = tookMs.filter((ms) => ms <= inTimeMs);
    const served = nodes.map(({ station }, at) => station.served - (before[at] as number));
    return {
      offered: Math.round(perSecond),
      answered: Math.round(answered.length / seconds),
      isEnough: answered.length >= enough * tookMs.length,
      p99Ms: percentile(answered, 99),
      // Records that are still in a queue have been counted, and their reads have not.
      busiestShare: rounded(100 * Math.min(1, Math.max(...served) / tookMs.length)),
    };
  }

  /** Raises the load until three steps in a row fall short, and gives the highest that did not. */
  async goodput(from: number, most: number): Promise<Stretch | undefined> {
    let best: Stretch | undefined;
    for (let rate = from, failures = 0; failures < 3 && rate <= most; rate *= growth) {
      const stretch = await this.offer(rate, stepSeconds);
      failures = stretch.isEnough ? 0 : failures + 1;
      if (stretch.isEnough) best = stretch;
    }
    return best;
  }

  private read(): void {
    const { world, readers } = this.model;
    const startedAt = world.now;
    const place = this.demand(world.random, startedAt);
    if (startedAt >= this.writeAt) {
      this.writeAt += writeEveryMs;
      this.model.leaderOf(place).origin.write(place, (version) => this.acknowledged.set(place, version));
    }
    const least = this.acknowledged.get(place) ?? 0;
    world.random
      .pick(readers)(place)
      .then(
        (record) => {
          this.tookMs.push(world.now - startedAt);
          if (least > 0 && versionIn(record) < least) this.stale++;
        },
        (error) => this.tookMs.push(unanswered(error) ?? Number.POSITIVE_INFINITY),
      );
  }
}
