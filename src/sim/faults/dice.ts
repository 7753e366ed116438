import { SeededRandom } from '../world/random.ts';

/** The draws that faults and workloads make. */
export class Dice extends SeededRandom {
  /** Each order of magnitude is as likely as the next, since bugs hide at all time scales. */
  scale(least: number, most: number): number {
    return Math.round(least * (most / least) ** this.fraction());
  }
}
