import { afterAll } from '../range.ts';
import type { Replica } from '../replica.ts';

export const heatWindowMs = 2000;
const sampleEvery = 16;
const maxSamples = 512;

interface Window {
  requests: number;
  /** In the order of their arrival. */
  samples: string[];
  stride: number;
}

/** Counts each bucket's requests, and keeps a sample of their places. */
export class Heat {
  private current = new Map<Replica, Window>();
  private last = new Map<Replica, Window>();

  note(replica: Replica, place: string): void {
    let window = this.current.get(replica);
    if (!window) {
      window = { requests: 0, samples: [], stride: sampleEvery };
      this.current.set(replica, window);
    }
    if (++window.requests % window.stride !== 0 || window.samples.push(place) < maxSamples) return;
    window.samples = window.samples.filter((_, index) => index % 2 === 1);
    window.stride *= 2;
  }

  turn(): void {
    this.last = this.current;
    this.current = new Map();
  }

  /** In the last whole window, or the present one if that is already busier. */
  perSecond(replica: Replica): number {
    const requests = Math.max(this.last.get(replica)?.requests ?? 0, this.current.get(replica)?.requests ?? 0);
    return (1000 * requests) / heatWindowMs;
  }

  /**
   * A place that divides the last window's requests. It is chosen from the window's first half and tried on its
   * second, since a split does nothing for one hot key, nor for requests that move along the keys.
   */
  divider(replica: Replica): string | undefined {
    const samples = this.last.get(replica)?.samples ?? [];
    const half = samples.length >> 1;
    const at = samples.slice(0, half).sort()[half >> 1];
    const recent = samples.slice(half);
    const below = at === undefined ? 0 : recent.filter((place) => place < at).length / recent.length;
    // Such a place is where reverse scans begin. They would only pass through the new bucket on their way.
    return below >= 0.25 && below <= 0.75 && !at?.endsWith(afterAll) ? at : undefined;
  }
}
