import type { Specialty } from '../../../overlays/specialization/profile.ts';
import type { Chart, Series } from '../../report/chart.ts';
import { movingSpot } from './demands.ts';
import { Model, type ModelSettings } from './model.ts';
import { type Stretch, Trial } from './trial.ts';

const jumpSeconds = 20;
const jumps = 3;
/** The one hot key is offered this share of the whole mesh's capacity. */
const crowdShare = 0.1;

export interface Adaptation {
  readonly fields: { adaptsWithinSeconds: number; mostRangeReversals: number };
  readonly charts: Chart[];
  readonly stale: number;
}

/** A crowd falls on one key with no warning, and later jumps to another, and to a third. */
export async function adaptation(settings: ModelSettings): Promise<Adaptation> {
  const model = new Model(settings, 'on');
  const trial = new Trial(model, movingSpot(1, 1, 1000 * jumpSeconds));
  const seconds: Stretch[] = [];
  const tracks: Specialty[][] = model.nodes.map(() => []);
  while (seconds.length < jumps * jumpSeconds) {
    seconds.push(await trial.offer(crowdShare * settings.nodes * settings.capacity, 1));
    for (const [index, { overlay }] of model.nodes.entries()) tracks[index]?.push(overlay.profile);
  }
  const spells = Array.from({ length: jumps }, (_, jump) => [jump * jumpSeconds, (jump + 1) * jumpSeconds] as const);
  // Up to the last second that fell short, so that a relapse counts as not having adapted.
  const tookSeconds = spells.map((spell) => seconds.slice(...spell).findLastIndex(({ isEnough }) => !isEnough) + 1);
  const reversals = spells.flatMap((spell) => tracks.map((track) => reversalsIn(track.slice(...spell))));

  const workIn = (track: Specialty[], spell: readonly [number, number]): number =>
    track.slice(...spell).reduce((sum, { load, range }) => sum + load * (2 - range), 0);
  const shown = spells.map((spell) => tracks.toSorted((a, b) => workIn(b, spell) - workIn(a, spell))[0] as Specialty[]);
  const series = (name: string, values: number[]): Series => ({
    name,
    points: values.map((y, at) => ({ x: at + 1, y })),
  });
  const chartOf = (title: string, field: keyof Specialty, y: string): Chart => ({
    title,
    x: 'Seconds',
    y,
    measured: shown.map((track, jump) =>
      series(
        `Busiest node of crowd ${jump + 1}`,
        track.map((one) => one[field]),
      ),
    ),
  });
  const answered = series(
    'Answered in time',
    seconds.map((second) => second.answered / 1000),
  );
  return {
    fields: { adaptsWithinSeconds: Math.max(...tookSeconds), mostRangeReversals: Math.max(...reversals) },
    charts: [
      {
        title: `A crowd that jumps every ${jumpSeconds} s`,
        x: 'Seconds',
        y: 'Thousands of reads a second',
        measured: [answered],
      },
      chartOf('Peaks', 'peak', 'Place in the key space'),
      chartOf('Ranges', 'range', 'Share of the key space'),
    ],
    stale: trial.stale,
  };
}

/** How often the range turned from narrowing to widening, or back. */
function reversalsIn(track: Specialty[]): number {
  const moves = track.slice(1).flatMap(({ range }, at) => Math.sign(range - (track[at] as Specialty).range) || []);
  return moves.filter((move, at) => at > 0 && move !== moves[at - 1]).length;
}
