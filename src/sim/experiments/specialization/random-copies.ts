import { unanswered } from '../../../core/errors.ts';
import type { Peer } from '../../../core/ids.ts';
import type { Runtime } from '../../../core/tasks.ts';
import type { Borrowed } from '../../../records/copies/borrowed.ts';
import { copyMethod, type Found, type Lent, referNotice, type Served } from '../../../records/copies/protocol.ts';
import { obtainCopy } from '../../../records/copies/specialist.ts';
import { hashedName } from '../../../records/tables.ts';
import { keyOf } from '../../../shards/disk/volume.ts';
import type { World } from '../../world/world.ts';
import { table } from './origin.ts';
import type { Station } from './station.ts';

// The baseline: the same loans, in plain LRU caches, on nodes that are picked at random.

export function serveLru(
  runtime: Runtime,
  station: Station,
  borrowed: Borrowed,
  maxKeys: number,
  askLeader: (place: string) => Promise<Lent>,
): void {
  const recent = new Set<string>();
  station.handle(copyMethod, async ({ place }): Promise<{ served: Served }> => {
    const key = keyOf(table, place);
    recent.delete(key);
    const [oldest] = recent.add(key);
    if (recent.size > maxKeys && recent.delete(oldest as string)) borrowed.drop(oldest as string);
    return { served: await obtainCopy(runtime, borrowed, key, () => askLeader(place)) };
  });
}

const growsEveryMs = 1000;

/** A leader names one of a key's copies, and adds another on a random node for each second that it stays busy. */
export function randomHolders({ clock, random }: World, nodes: () => readonly Peer[]): (place: string) => Peer {
  const copies = new Map<string, { holders: Peer[]; grownAt: number }>();
  return (place) => {
    const ofKey = copies.get(place) ?? { holders: [], grownAt: Number.NEGATIVE_INFINITY };
    copies.set(place, ofKey);
    if (clock.now() - ofKey.grownAt >= growsEveryMs) {
      ofKey.holders.push(random.pick(nodes()));
      ofKey.grownAt = clock.now();
    }
    return random.pick(ofKey.holders);
  };
}

/** Uses the copy that it was referred to until that fails it. */
export function randomReader(
  station: Station,
  holderOf: (place: string) => Peer,
  askLeader: (place: string) => Promise<Found>,
): (place: string) => Promise<Found> {
  const holders = new Map<string, Peer>();
  station.on(referNotice, ({ place }) => holders.set(place, holderOf(place)));
  return async (place) => {
    const holder = holders.get(place);
    if (!holder) return askLeader(place);
    const answer = await station
      .call(holder, copyMethod, { first: hashedName, table, place, width: 1 })
      .catch(unanswered);
    if (answer && 'record' in answer.served) return answer.served.record;
    holders.delete(place);
    return askLeader(place);
  };
}
