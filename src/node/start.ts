import { unanswered } from '../core/errors.ts';
import { type Peer, positionDigits, positionOf } from '../core/ids.ts';
import type { Runtime } from '../core/tasks.ts';
import { Chord } from '../overlays/chord/chord.ts';
import { Tapestry } from '../overlays/tapestry/tapestry.ts';
import { Peers } from '../peers/peers.ts';
import { Crowds } from '../records/copies/crowds.ts';
import { getMethod } from '../records/protocol.ts';
import { RecordMachine } from '../records/shard/machine.ts';
import { serveRecords } from '../records/shard/serve.ts';
import { Rpc } from '../rpc/rpc.ts';
import { ShardHost } from '../shards/host.ts';
import { Shards } from '../shards/shards.ts';
import { defaultTuning } from '../shards/tuning.ts';
import { Admission } from './admission.ts';
import { type FileParts, filePartsOf } from './file-parts.ts';
import type { FileAccess } from './files.ts';
import { Lifetime } from './lifetime.ts';
import { MeshNode } from './mesh-node.ts';
import { NodeRecord } from './node-record.ts';
import { Era } from './operations/era.ts';
import { serveOperations } from './operations/serve.ts';
import { meetAgain, neighboursToKeep, rememberNeighbours } from './rejoin.ts';
import { Seeds } from './seeds.ts';
import type { NodePorts, NodeSettings } from './settings.ts';
import { specializationOf } from './specialization.ts';

const readyProbeMs = 1000;

/** Wires a node's parts together, brings it into its mesh, and resolves once it can serve. */
export function startNode(
  settings: NodeSettings,
  ports: NodePorts,
  lifetime = new Lifetime(settings, ports),
): Promise<MeshNode> {
  lifetime.hold(() => ports.storage.close());
  return lifetime.startUp(settings.timeoutMs, async () => {
    const { runtime } = lifetime;
    const { storage, transport, random } = ports;
    const tuning = { ...defaultTuning, ...settings.tuning };
    const record = new NodeRecord(storage, random);
    const rpc = await listen(lifetime, settings, ports, record);
    const era = new Era(runtime.tasks, rpc, record);
    const seeds = new Seeds(settings.seeds, transport, random, rpc);
    const admission = new Admission(runtime, rpc, record, settings, tuning);

    const isNew = !record.fields.mesh;
    const mesh = record.fields.mesh ?? (await admission.findMesh(seeds, lifetime.waiting));
    const met = isNew ? rpc.connected() : await meetAgain(runtime.tasks, rpc, seeds, record);
    const founders = isNew && mesh.founders.some(({ id }) => id === rpc.self.id) ? mesh.founders : [];
    rpc.enterMesh(mesh.meshId);
    await era.begin(mesh);

    const peers = new Peers(runtime, rpc);
    const host = new ShardHost(runtime, rpc, peers, storage, (saved) => new RecordMachine(saved), tuning);
    await host.load();
    // One write makes it a member and gives it a founder's shards, so that a crash leaves it with both or neither.
    if (founders.length > 0) host.found(founders, mesh.shards);
    const neighbours = neighboursToKeep([...record.fields.neighbours, ...met.map(({ address }) => address)]);
    host.journal.set(...record.change({ mesh, address: rpc.self.address, neighbours, accepted: undefined }));
    await host.journal.checkpoint();
    settings.onLoaded?.(host);

    const chord = new Chord(runtime, rpc, peers);
    const shards = new Shards(runtime, rpc, chord, host, settings);
    const overlay = specializationOf(runtime, rpc, chord, shards, settings.zone);
    serveRecords(runtime.tasks, host, shards.service, new Crowds(runtime.clock, rpc, overlay, tuning.referAtLoad));
    peers.locate = async (id) => {
      const { member } = await chord.findSuccessor(positionOf(id));
      return member.id === id ? member : undefined;
    };
    rememberNeighbours(runtime.tasks, chord, record);
    chord.start(async () => [...(await seeds.addresses()), ...record.fields.neighbours]);
    const members = founders.length > 0 ? founders.slice(0, 1) : met;
    const tapestry = startTapestry(runtime, rpc, peers, chord, members);
    await Promise.all([shards.start(), joinRing(lifetime, chord, members)]);

    const makeFiles = (access: FileAccess): FileParts =>
      filePartsOf(access, settings, ports, { chord, tapestry, overlay, shardHost: host });
    const isDurable = storage.folder !== undefined;
    const node = new MeshNode(lifetime, rpc, chord, tapestry, overlay, shards, isDurable, makeFiles, settings.handlers);
    node.forHttp = ports.forHttp;
    lifetime.hold(() => node.fileParts.host.close());
    await node.fileParts.host.start();
    serveOperations(node, ports, record, era);
    await untilServing(lifetime, node);
    return node;
  });
}

async function listen(lifetime: Lifetime, settings: NodeSettings, ports: NodePorts, record: NodeRecord): Promise<Rpc> {
  let rpc: Rpc | undefined;
  const listener = await ports.transport.listen(settings.listen, (connection) =>
    rpc ? rpc.accept(connection) : connection.close(),
  );
  lifetime.hold(() => listener.close());
  const { id, mesh } = record.fields;
  const address = await settings.advertise(listener.address);
  // Others may count on this id from the first word that it says.
  if (!mesh) await record.save({});
  lifetime.runtime.tasks.signal.throwIfAborted();
  rpc = new Rpc(lifetime.runtime, ports.transport, { id, address }, mesh?.meshId);
  return rpc;
}

/** Joins in the background. The ring finds its parts again after a partition, and so tells Tapestry of them. */
function startTapestry(runtime: Runtime, rpc: Rpc, peers: Peers, chord: Chord, members: readonly Peer[]): Tapestry {
  const tapestry = new Tapestry(runtime, rpc, peers);
  chord.onChange(() => tapestry.consider(chord.neighbours().successors));
  runtime.tasks.spawn(() => tapestry.join(members, () => chord.neighbours().successors));
  return tapestry;
}

/** If nobody lets it in soon, it goes on alone: Chord keeps probing, and merges the rings later. */
async function joinRing({ runtime }: Lifetime, chord: Chord, members: readonly Peer[]): Promise<void> {
  const others = members.filter(({ id }) => id !== chord.neighbours().self.id);
  const until = runtime.clock.now() + readyProbeMs;
  let turn = 0;
  await runtime.tasks.retry(async () => {
    const via = others[turn++ % others.length];
    return !via || runtime.clock.now() > until || chord.join(via).then(() => true, unanswered);
  });
}

/** Any shard will do: one that has lost its majority must not keep the node from serving the rest. */
async function untilServing({ runtime, waiting }: Lifetime, node: MeshNode): Promise<void> {
  await runtime.tasks.retry(async () => {
    const probe = { shard: 0, place: runtime.random.hex(positionDigits), table: '', fence: undefined };
    const isServing = await node.router
      .read(getMethod, probe, { timeoutMs: readyProbeMs }, () => true)
      .catch(unanswered);
    if (!isServing) waiting('Waiting for a majority of the nodes that hold the data. Start the others.');
    return isServing;
  });
}
