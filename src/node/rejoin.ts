import { unanswered } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Tasks } from '../core/tasks.ts';
import type { Chord } from '../overlays/chord/chord.ts';
import type { Identity } from '../rpc/hello.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { NodeRecord } from './node-record.ts';
import { isDuplicate, type Seeds } from './seeds.ts';

const rememberedNeighbours = 8;
const saveAfterMs = 500;
/** A machine that is gone may never answer, and start-up should not wait long to learn that. */
const patienceMs = 500;

/**
 * Meets the members that a returning node can reach, before it speaks under its id. Its last address, its seeds and
 * its old neighbours each get the chance to say that this id is already running.
 */
export async function meetAgain(tasks: Tasks, rpc: Rpc, seeds: Seeds, { fields }: NodeRecord): Promise<Peer[]> {
  const hasMoved = fields.address !== rpc.self.address;
  const meet = (address: string): Promise<Identity | undefined> =>
    rpc.meet(address).catch((error: unknown) => (isDuplicate(error) ? Promise.reject(error) : unanswered(error)));
  const soon = <T>(met: Promise<T>): Promise<unknown> =>
    hasMoved ? met : Promise.race([met, tasks.sleep(patienceMs)]);
  const [round] = await Promise.all([
    seeds.meet(({ meshId }) => meshId !== '' && !hasMoved),
    ...[...(hasMoved ? [fields.address] : []), ...fields.neighbours].map((address) => soon(meet(address))),
  ]);
  const members = rpc.connected();
  if (members.length === 0 || round.encounters.some(({ error }) => isDuplicate(error))) round.throwIfRefused();
  return members;
}

export function neighboursToKeep(addresses: readonly string[]): string[] {
  return [...new Set(addresses)].slice(0, rememberedNeighbours);
}

/** Keeps a few neighbours' addresses on disk, so that a restart finds the mesh even without seeds. */
export function rememberNeighbours(tasks: Tasks, chord: Chord, record: NodeRecord): void {
  let isDue = false;
  chord.onChange(() => {
    if (isDue) return;
    isDue = true;
    tasks.after(saveAfterMs, () => {
      isDue = false;
      const present = chord.neighbours().successors.map(({ address }) => address);
      // Those that have gone stay on the list, since the whole mesh may be stopping one node at a time.
      const neighbours = neighboursToKeep([...present, ...record.fields.neighbours]);
      return neighbours.join() === record.fields.neighbours.join() ? undefined : record.save({ neighbours });
    });
  });
}
