import type { MeshNode } from '../../node/mesh-node.ts';
import { SimulatedMesh } from '../mesh.ts';
import { seriesOf } from '../report/chart.ts';
import { count, type Experiment } from './experiment.ts';
import { mean, percentile } from './statistics.ts';

const stops = [5, 10, 50, 100, 300, 1000];
/** Placement stays restless for this long after a change, so idle traffic is counted only from then on. */
const calmMs = 10_000;
const idleMs = 10_000;
const settleLimitMs = 120_000;

type Measures = ReturnType<typeof sharesOf> &
  ReturnType<typeof stateOf> & { nodes: number; settledAfterMs: number; idleBytesPerSecond: number };

/** A mesh that begins as one node, so that placement does all the work. */
class GrowingMesh {
  readonly nodes: MeshNode[] = [];
  private readonly mesh: SimulatedMesh;
  private changedAt = 0;

  constructor(seed: number) {
    this.mesh = new SimulatedMesh({ nodes: 0, seed, jitterMs: 0.5 });
  }

  /** Grows by up to a quarter at a time, each newcomer with one seed. */
  async growTo(size: number, onProgress: (nodes: number) => void): Promise<void> {
    const { mesh, nodes } = this;
    const join = async (): Promise<MeshNode> => {
      const seed = nodes[mesh.world.random.below(nodes.length)];
      const node = await mesh.add({ seeds: () => (seed ? [seed.address] : []) });
      node.shards.host.onReshaped(() => {
        this.changedAt = mesh.world.now;
      });
      return node;
    };
    while (nodes.length < size) {
      const length = Math.min(size - nodes.length, Math.ceil((nodes.length + 1) / 4));
      nodes.push(...(await Promise.all(Array.from({ length }, join))));
      await mesh.runFor(1000);
      onProgress(nodes.length);
    }
  }

  /** The figures are those of the first stretch in which no shard changed. */
  async measure(): Promise<Measures> {
    const { mesh, nodes } = this;
    const { world } = mesh;
    const grownAt = world.now;
    const sentBytes: number[] = [];
    do {
      sentBytes.push(mean(nodes.map((_, index) => mesh.machine(index).sent.bytes)));
      await mesh.runFor(1000);
    } while (world.now - Math.max(grownAt, this.changedAt) < calmMs + idleMs && world.now - grownAt < settleLimitMs);
    const sent =
      mean(nodes.map((_, index) => mesh.machine(index).sent.bytes)) - (sentBytes.at(-idleMs / 1000) as number);
    return {
      nodes: nodes.length,
      ...sharesOf(nodes),
      settledAfterMs: Math.max(0, Math.round(this.changedAt - grownAt)),
      idleBytesPerSecond: Math.round(sent / (idleMs / 1000)),
      ...stateOf(nodes),
    };
  }
}

function sharesOf(nodes: readonly MeshNode[]): Record<'p99OverMean' | 'busiestKeys' | 'busiestOwners', number> {
  const overMean = (duty: 'held' | 'led'): number[] => {
    const shares = nodes.map(({ shards }) => shards.host.peers.ownLoad()[duty]);
    const total = shares.reduce((sum, share) => sum + share, 0);
    return shares.map((share) => (share * nodes.length) / total);
  };
  const keys = overMean('held');
  return {
    p99OverMean: percentile(keys, 99),
    busiestKeys: percentile(keys, 100),
    busiestOwners: percentile(overMean('led'), 100),
  };
}

/** For each node, on average. */
function stateOf(nodes: readonly MeshNode[]): Record<'replicas' | 'listed' | 'links', number> {
  return {
    replicas: mean(nodes.map(({ shards }) => shards.host.held.size)),
    listed: mean(nodes.map(({ shards }) => shards.directory.entries.length)),
    links: mean(nodes.map(({ rpc }) => rpc.connected().length)),
  };
}

export const load: Experiment<{ nodes: number }> = {
  summary: 'Balance, state and idle traffic as a mesh grows',
  parameters: { nodes: count('full nodes at the end', 1000) },

  async run({ seed, nodes }, onProgress) {
    const mesh = new GrowingMesh(seed);
    const sizes: Measures[] = [];
    for (const size of [...stops.filter((stop) => stop < nodes), nodes]) {
      await mesh.growTo(size, (done) => onProgress(done, nodes));
      sizes.push(await mesh.measure());
    }
    const series = (name: string, field: keyof Measures) => seriesOf(name, sizes, 'nodes', field);
    const bySize = { x: 'Nodes', logX: true };
    return {
      fields: { ...sizes.at(-1), sizes },
      method:
        'One full node with default settings founds the mesh, and the rest join it. At each size the mesh runs until ' +
        "no shard has changed for a while. A node's load is the part of the key space that it holds or leads. The " +
        'paper counts the keys of 10,000 nodes with one copy of each; here each key has three.',
      charts: [
        {
          ...bySize,
          title: 'Load, as a multiple of the mean',
          y: 'Times the mean',
          published: {
            name: 'Chord, 99th percentile with 20 virtual nodes',
            points: sizes.map(({ nodes: x }) => ({ x, y: 1.6 })),
          },
          measured: [
            series('Keys, 99th percentile', 'p99OverMean'),
            series('Keys, busiest', 'busiestKeys'),
            series('Owners, busiest', 'busiestOwners'),
          ],
        },
        {
          ...bySize,
          title: 'Idle traffic of a node',
          y: 'Bytes sent a second',
          measured: [series('Weftnet', 'idleBytesPerSecond')],
        },
        {
          ...bySize,
          title: 'State of a node',
          y: 'Count',
          measured: [series('Replicas', 'replicas'), series('Directory entries', 'listed'), series('Links', 'links')],
        },
      ],
    };
  },
};
