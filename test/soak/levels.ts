import { percentile } from '../../src/sim/experiments/statistics.ts';

const MiB = 2 ** 20;

/** How far each may rise from the middle third of a run to the last. The first third is for warming up. */
const gauges = {
  live: { unit: MiB, slack: 2 },
  resident: { unit: MiB, slack: 24 },
  handles: { unit: 1, slack: 4 },
  // LevelDB's log fills and empties by this much.
  disk: { unit: MiB, slack: 16 },
};

/** What processes use over time. Medians ignore the swings of faults and compactions. */
export class Levels {
  private readonly series = new Map<string, { slack: number; values: number[] }>();

  add(process: string, sample: Partial<Record<keyof typeof gauges, number>>): void {
    for (const [gauge, value] of Object.entries(sample)) {
      const { unit, slack } = gauges[gauge];
      const name = `${process}: ${gauge}${unit === MiB ? ' MiB' : ''}`;
      if (!this.series.has(name)) this.series.set(name, { slack, values: [] });
      this.series.get(name).values.push(value / unit);
    }
  }

  /** The median of each third of the run. */
  get thirds(): Record<string, number[]> {
    const medians = (values: number[]): number[] =>
      [0, 1, 2].map((third) => {
        const part = values.slice((third * values.length) / 3, ((third + 1) * values.length) / 3);
        return Math.round(10 * percentile(part, 50)) / 10;
      });
    return Object.fromEntries([...this.series].map(([name, { values }]) => [name, medians(values)]).sort());
  }

  check(): string[] {
    return Object.entries(this.thirds)
      .filter(([name, [, middle, last]]) => last > middle + this.series.get(name).slack)
      .map(([name, medians]) => `no levelling off: ${name} went ${medians.join(', ')}`);
  }
}
