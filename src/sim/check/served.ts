import type { ShardHost } from '../../shards/host.ts';
import { afterAll, allOf, hashedSpace, later, type Range } from '../../shards/range.ts';
import { servedStates } from './safety.ts';

/** What was served at one moment, by space. A space that nothing serves has an empty list. */
export type Coverage = ReadonlyMap<string, readonly Range[]>;

export function coverageOf(hosts: readonly ShardHost[]): Coverage {
  const coverage = new Map<string, Range[]>([[hashedSpace, []]]);
  for (const { held } of hosts) for (const { state } of held) if (state) coverage.set(state.space, []);
  for (const { space, start, end } of servedStates(hosts)) coverage.get(space)?.push({ start, end });
  return coverage;
}

/** Names a place that was served at none of these moments, if there is one. */
export function unserved(...moments: Coverage[]): string | undefined {
  for (const space of new Set(moments.flatMap((coverage) => [...coverage.keys()]))) {
    const ranges = moments.flatMap((coverage) => coverage.get(space) ?? []);
    let reached = allOf(space).start;
    for (const { start, end } of ranges.sort((a, b) => (a.start < b.start ? -1 : 1)))
      if (start <= reached) reached = later(reached, end);
    if (reached !== afterAll) return `no shard serves place ${reached} of space "${space}"`;
  }
  return undefined;
}
