import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { echo } from '../../peers/peers.ts';
import { RecordMemory } from '../../records/shard/memory.ts';
import { handleLarge } from '../../shards/recovery/large-calls.ts';
import { Reformer } from '../../shards/recovery/reformer.ts';
import type { MeshNode } from '../mesh-node.ts';
import type { NodeRecord } from '../node-record.ts';
import type { Era } from './era.ts';
import { namesHeld } from './names-held.ts';
import * as protocol from './protocol.ts';

const pinnedPerPage = 10_000;

/** A survivor's side of `recover`. */
export function serveRecovery(node: MeshNode, record: NodeRecord, era: Era, pinned: () => protocol.PinnedFile[]): void {
  const { rpc, runtime, shards } = node;

  // Without feeds, watchers hear that they have missed something; and any record may be due to expire.
  const blank = new RecordMemory(new Uint8Array(0));
  blank.noteExpiry(0);
  const reformer = new Reformer(shards.host, () => era.last?.count ?? 0, blank.save(false));

  handleLarge(runtime.tasks, rpc, protocol.inventoryMethod, async () => {
    // Names first: a collection's first bucket is made with its record, and so is then sure to be listed.
    const names = await namesHeld(shards.host.held);
    const met = await Promise.all(record.fields.neighbours.map((address) => rpc.meet(address).catch(unanswered)));
    const { predecessor, successors } = node.chord.neighbours();
    const listed = shards.directory.entries.flatMap(({ voters }) => voters);
    const members = met.filter((one) => one?.meshId === rpc.self.meshId);
    const heardOf = [...listed, predecessor, ...successors, ...members].flatMap((peer) => peer ?? []);
    const known = [...new Map(heardOf.map((peer) => [peer.id, rpc.current(peer)])).values()];
    return { recovery: era.last, remnants: reformer.remnants, names, known };
  });
  rpc.handle(protocol.whoAnswersMethod, async (peers) => {
    const ask = (peer: Peer): Promise<unknown> => rpc.call(peer, echo, undefined).then(() => true, unanswered);
    const answers = await Promise.all(peers.map(ask));
    return peers.filter((_, at) => answers[at]);
  });
  rpc.handle(protocol.enterEraMethod, (recovery) => era.enter(recovery));
  rpc.handle(protocol.pinnedMethod, (after) =>
    pinned()
      .filter(({ id }) => id > after)
      .sort((a, b) => (a.id < b.id ? -1 : 1))
      .slice(0, pinnedPerPage),
  );
}
