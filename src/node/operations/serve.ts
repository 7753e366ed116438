import { messageOf, unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Transport } from '../../core/ports.ts';
import type { Tasks } from '../../core/tasks.ts';
import { version } from '../../core/version.ts';
import { echo } from '../../peers/peers.ts';
import { RecordMemory } from '../../records/shard/memory.ts';
import { handleLarge } from '../../shards/recovery/large-calls.ts';
import { Reformer } from '../../shards/recovery/reformer.ts';
import type { MeshNode } from '../mesh-node.ts';
import type { NodeRecord } from '../node-record.ts';
import type { NodePorts } from '../settings.ts';
import type { Era } from './era.ts';
import { namesHeld } from './names-held.ts';
import * as protocol from './protocol.ts';

const drainPollMs = 200;
const dialTimeoutMs = 2000;
const pinnedPerPage = 10_000;

/** A node's side of the operator's commands. It answers while the node still waits for a majority. */
export function serveOperations(node: MeshNode, ports: NodePorts, record: NodeRecord, era: Era): void {
  const { rpc, runtime, shards } = node;
  const pinned = (): protocol.PinnedFile[] => node.fileParts.host.copies.all().filter(({ kind }) => kind === 'pinned');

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
  rpc.handle(protocol.forgetMethod, (ids) => void shards.placement.forget(ids));

  let draining: Promise<protocol.DrainState> | undefined;
  rpc.handle(protocol.drainMethod, async (timeoutMs) => {
    draining ??= node.drain({ timeoutMs }).then(
      () => ({ kind: 'drained' }),
      (error: unknown) => ({ kind: 'failed', message: messageOf(error) }),
    );
    const outcome = await runtime.tasks.within(drainPollMs, draining);
    if (outcome?.kind === 'failed') draining = undefined;
    return outcome ?? { kind: 'working' as const, remaining: shards.host.held.size + pinned().length };
  });

  rpc.handle(protocol.vitalsMethod, async () => {
    const { folder } = ports.storage;
    const freeBytes = folder === undefined ? undefined : await ports.fileSystem.freeBytes(folder).catch(unanswered);
    return { version, wall: runtime.clock.wall(), isDurable: folder !== undefined, freeBytes };
  });
  rpc.handle(protocol.dialMethod, (addresses) =>
    Promise.all(addresses.map((address) => troubleDialling(runtime.tasks, ports.transport, address))),
  );
}

/** A link would not show it, since one that the other side opened, or a relay, serves as well. */
async function troubleDialling(tasks: Tasks, transport: Transport, address: string): Promise<string | undefined> {
  const controller = new AbortController();
  const timer = tasks.after(dialTimeoutMs, () => controller.abort());
  try {
    (await transport.connect(address, controller.signal)).close();
    return undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    timer.cancel();
  }
}
