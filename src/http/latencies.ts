/** In seconds: from a read that never leaves the process to a write that waits out a failover. */
export const buckets = [
  0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10,
];

const bounds = [...buckets, Number.POSITIVE_INFINITY];

interface Sample {
  readonly metricName: string;
  readonly labels: Record<string, string | number>;
  readonly value: number;
}

/** One operation's times. */
export class Tally {
  private readonly counts = new Float64Array(bounds.length);
  private sum = 0;

  constructor(readonly operation: string) {}

  add(seconds: number): void {
    let at = 0;
    while (seconds > (bounds[at] as number)) at++;
    (this.counts[at] as number)++;
    this.sum += seconds;
  }

  samples(name: string): Sample[] {
    const labels = { operation: this.operation };
    let count = 0;
    const cumulative = [...this.counts].map((inBucket, at) => {
      count += inBucket;
      return { metricName: `${name}_bucket`, labels: { le: buckets[at] ?? '+Inf', ...labels }, value: count };
    });
    return [
      ...cumulative,
      { metricName: `${name}_sum`, labels, value: this.sum },
      { metricName: `${name}_count`, labels, value: count },
    ];
  }
}
