import { fileURLToPath } from 'node:url';
import { Site } from './site.js';
import { median } from './statistics.js';

const profiles = fileURLToPath(new URL('profiles/', import.meta.url));

/** V8 takes some seconds to compile four busy processes on two cores. Every system's client gains by it. */
export const warmUps = 3;

/** Measures one row. Its systems start empty, so that no row pays for the compaction that another one caused. */
export async function measure(row, systems, { rounds, seconds, maxKeys, trace, cpuProf }) {
  const keys = row.keys && Math.min(row.keys, maxKeys);
  const entrants = systems.map((system) => {
    const profilePrefix = cpuProf && system.name === row.subject ? `${profiles}${row.name}` : undefined;
    return { system, site: new Site(system, profilePrefix), figures: [] };
  });

  await takeTurns(entrants, async (entrant) => {
    const access = await entrant.system.start(entrant.site);
    entrant.client = entrant.site.worker('client');
    await entrant.client('prepare', { row: row.name, access, keys, trace });
  });
  const runRound = ({ client }) => client('round', seconds, seconds * 1000);
  for (let round = 0; round < warmUps; round++) await takeTurns(entrants, runRound);
  for (let round = 0; round < rounds; round++) {
    // The order turns, so that none always follows the same neighbour's background work.
    const order = round % 2 === 0 ? entrants : entrants.toReversed();
    await takeTurns(order, async (entrant) => entrant.figures.push(await runRound(entrant)));
  }
  await Promise.all(entrants.map(({ site }) => site.stop()));

  const results = entrants.map(({ system, figures, error }) =>
    error ? { system: system.name, error } : { system: system.name, median: median(figures), rounds: figures },
  );
  const { unit, lowerIsBetter = false } = row.workload;
  return { row: row.name, title: row.title, keys, unit, lowerIsBetter, results: compare(row, results) };
}

/** A system that fails drops out of the row, and the others go on. */
async function takeTurns(entrants, step) {
  for (const entrant of entrants.filter(({ error }) => !error)) {
    try {
      await step(entrant);
    } catch (error) {
      entrant.error = error.message;
      console.error(`${entrant.system.name} failed: ${error.message}`);
      await entrant.site.stop();
    }
  }
}

function compare({ subject, peers, workload }, results) {
  const ours = results.find(({ system }) => system === subject);
  if (!ours || ours.error) return results;
  return results.map((result) => {
    if (result === ours || result.error) return result;
    const ratio = ours.median / result.median;
    const target = peers[result.system];
    if (target === null) return { ...result, ratio };
    return { ...result, ratio, target, met: workload.lowerIsBetter ? ratio <= target : ratio >= target };
  });
}
