import type { Operation } from './history.ts';

/** At some moment from `from` to `to`, this node was said to own the key. */
export interface Sighting {
  readonly key: string;
  readonly fence: number;
  readonly id: string;
  readonly from: number;
  readonly to: number;
}

/** One run of a node's process. */
export interface Life {
  /** The last moment at which it is known to have run. */
  seenAt: number;
  readonly resumedAt: number[];
}

/** From when a job, a handler or a listener was told that its node owns a key, until it was told otherwise. */
export interface Spell extends Sighting {
  readonly told: 'job' | 'handler' | 'listener';
  readonly life: Life;
  lostAt?: number;
}

/** A paused process can tell its code nothing, and a suspended one checks its leases within a second of waking. */
const wakingMs = 1200;

export function checkOwners(lookups: readonly Sighting[], spells: readonly Spell[]): string[] {
  const sightings = [...lookups, ...spells];
  const complaints = new Map<string, string>();
  const complain = (kind: string, ...both: Sighting[]): unknown =>
    complaints.has(kind) || complaints.set(kind, `${kind}: ${JSON.stringify(both)}`);
  for (const one of sightings) {
    for (const other of sightings) {
      if (one.key !== other.key || one === other) continue;
      if (one.fence === other.fence && one.id !== other.id) complain('two owners with one fence', one, other);
      if (one.to < other.from && other.fence < one.fence) complain('falling fence', one, other);
    }
  }
  for (const spell of spells) {
    const { key, fence, life, told, lostAt } = spell;
    const again = spells.find((one) => one.key === key && one.told === told && one.fence === fence);
    if (again && again !== spell) complain('fence used again', again, spell);
    const heldUntil = lostAt ?? life.seenAt;
    if (life.resumedAt.some((at) => at <= heldUntil && heldUntil <= at + wakingMs)) continue;
    const heir = sightings.find((one) => one.key === key && one.fence > fence && one.to < heldUntil);
    if (heir) complain('two owners at once', spell, heir);
  }
  return [...complaints.values()];
}

/** Each call has a number of its own as its value, and `runs` has the sightings that its handler made. */
export function checkCalls(calls: readonly Operation[], runs: ReadonlyMap<unknown, Sighting[]>): string[] {
  return calls.flatMap((call) => {
    const [run, again] = runs.get(call.value) ?? [];
    if (again) return `call run twice: ${JSON.stringify([call, run, again])}`;
    const isTrue = {
      ok: run?.key === call.key && run.fence === call.result,
      failed: !run,
      unknown: true,
      conflict: false,
    };
    return isTrue[call.outcome] ? [] : `untrue answer to a call: ${JSON.stringify([call, run])}`;
  });
}
