export interface Series {
  readonly name: string;
  readonly points: readonly { x: number; y: number }[];
}

/** Our results beside a paper's. It is plain data, so that only a report loads the plotting library. */
export interface Chart {
  readonly title: string;
  readonly x: string;
  readonly y: string;
  readonly logX?: boolean;
  readonly published?: Series;
  readonly measured: readonly Series[];
}

export function seriesOf<X extends string, Y extends string>(
  name: string,
  rows: readonly Record<NoInfer<X | Y>, number>[],
  x: X,
  y: Y,
): Series {
  return { name, points: rows.map((row) => ({ x: row[x], y: row[y] })).sort((a, b) => a.x - b.x) };
}
