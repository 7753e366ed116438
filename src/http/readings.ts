import { Counter, Gauge, type Registry } from 'prom-client';
import { kinds } from '../files/holding/copy.ts';
import { shortFiles } from '../files/report.ts';
import type { MeshNode } from '../node/mesh-node.ts';
import { specialtyMethod } from '../overlays/specialization/messages.ts';
import type { Specialty } from '../overlays/specialization/profile.ts';
import type { Replica } from '../shards/replica.ts';

/** One number, or one for each value of the label. */
type Value = number | Record<string, number>;

interface Reading {
  readonly help: string;
  readonly label?: string;
  read(node: MeshNode): Value | Promise<Value>;
}

const sum = (numbers: number[]): number => numbers.reduce((total, one) => total + one, 0);
const replicasOf = (node: MeshNode): Replica[] => [...node.shards.host.held];
const specialtyOf = ({ rpc }: MeshNode): Promise<Specialty> => rpc.call(rpc.self, specialtyMethod, undefined);
const perKind = (measure: (kind: string) => number): Value =>
  Object.fromEntries(kinds.map((kind) => [kind, measure(kind)]));
const sizesOf = (node: MeshNode, kind: string): number[] =>
  node.fileParts.host.copies.all().flatMap((copy) => (copy.kind === kind ? copy.size : []));

/** For each shard that this node leads. Only leaders count, so that a sum over the nodes counts a shard once. */
function missingCopies(node: MeshNode): number[] {
  return node.shards.host.led().map(({ raft }) => {
    const behind = raft.leadership?.followers.filter((one) => one.isVoter && !(one.isCaughtUp && one.watched.isAlive));
    return behind?.length ?? 0;
  });
}

/** As Prometheus has it, a name that ends in `_total` is a counter. */
const readings: Record<string, Reading> = {
  weftnet_shards_held: { help: 'Shards of which this node has a copy.', read: (node) => replicasOf(node).length },
  weftnet_shards_led: { help: 'Shards that this node leads.', read: (node) => node.shards.host.led().length },
  weftnet_shards_leaderless: {
    help: 'Shards held here for which this node knows no leader.',
    read: (node) => replicasOf(node).filter(({ raft }) => !raft.hasLeader).length,
  },
  weftnet_shards_under_replicated: {
    help: 'Shards led here with a copy that is away or behind.',
    read: (node) => missingCopies(node).filter(Boolean).length,
  },
  weftnet_repair_backlog: {
    help: 'Copies of the shards led here that must catch up or be replaced, and files held here that lack a copy.',
    label: 'kind',
    read: async (node) => ({
      shard: sum(missingCopies(node)),
      file: (await node.rpc.call(node.rpc.self, shortFiles, undefined)).length,
    }),
  },
  weftnet_key_share_ratio: {
    help: 'The fraction of all hashed keys that this node holds, and that it owns.',
    label: 'role',
    read(node) {
      const { held, led } = node.shards.host.peers.ownLoad();
      return { held, owned: led };
    },
  },
  weftnet_load_ratio: {
    help: 'The load that is offered to this node, where 1 is all that it can do.',
    read: async (node) => (await specialtyOf(node)).load,
  },
  weftnet_specialization_range_ratio: {
    help: 'The fraction of the key space for which this node serves popular copies. Load narrows it.',
    read: async (node) => (await specialtyOf(node)).range,
  },
  weftnet_operations_in_flight: {
    help: 'Operations that began on this node and await an answer, those of watches among them.',
    read: (node) => node.router.context.count.running,
  },
  weftnet_copy_reads_total: {
    help: 'Reads of hot records that no leader saw: answered from a copy here, or for this node by a specialist.',
    label: 'source',
    read: ({ hotReads }) => ({ local: hotReads.borrowed.hits, specialist: hotReads.referred.served }),
  },
  weftnet_connections: { help: 'Other nodes that are connected.', read: (node) => node.rpc.connected().length },
  weftnet_shard_bytes: {
    help: 'An estimate of the records held here, which counts overwritten ones until their shard is next measured.',
    read: (node) => sum(replicasOf(node).map(({ state }) => state?.bytes ?? 0)),
  },
  weftnet_files: {
    help: 'Copies of files here.',
    label: 'kind',
    read: (node) => perKind((kind) => sizesOf(node, kind).length),
  },
  weftnet_file_bytes: {
    help: 'The size of the copies of files here.',
    label: 'kind',
    read: (node) => perKind((kind) => sum(sizesOf(node, kind))),
  },
  weftnet_network_bytes_total: {
    help: 'Exchanged with other nodes and with clients, before encryption.',
    label: 'direction',
    read: (node) => ({ ...node.forHttp?.traffic.total }),
  },
  process_cpu_seconds_total: {
    help: 'User and system time of the whole process.',
    read: () => sum(Object.values(process.cpuUsage())) / 1e6,
  },
  process_resident_memory_bytes: { help: 'Memory of the whole process.', read: () => process.memoryUsage.rss() },
};

/** Each is read from the node's own state when it is scraped, and costs nothing in between. */
export function registerReadings(registry: Registry, node: MeshNode): void {
  for (const [name, { help, label, read }] of Object.entries(readings)) {
    const metric: Counter | Gauge = new (name.endsWith('_total') ? Counter : Gauge)({
      name,
      help,
      labelNames: label ? [label] : [],
      registers: [registry],
      async collect(): Promise<void> {
        const value = await read(node);
        metric.reset();
        if (typeof value === 'number') metric.inc(value);
        else for (const [key, one] of Object.entries(value)) metric.inc({ [label as string]: key }, one);
      },
    });
  }
}
