import { readAddress } from '../core/address.ts';
import { array, optional, string, struct, union } from '../core/codec.ts';
import { unanswered } from '../core/errors.ts';
import { newId, type Peer } from '../core/ids.ts';
import type { Runtime } from '../core/tasks.ts';
import { method } from '../rpc/messages.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { Tuning } from '../shards/tuning.ts';
import { FoundingBallot, foundedMethod } from './founding-ballot.ts';
import { type Founding, founding, type NodeRecord } from './node-record.ts';
import type { SeedRound, Seeds } from './seeds.ts';
import type { NodeSettings } from './settings.ts';

interface EmptyNode extends Peer {
  readonly zone: string | undefined;
}

type Standing = { kind: 'member'; mesh: Founding } | { kind: 'empty'; nodes: EmptyNode[] };

const emptyNode = struct<EmptyNode>({ id: string, address: string, zone: optional(string) });
/** An empty seed answers with all the empty nodes that have asked it lately, so that they find one another. */
const standingMethod = method(
  160,
  'founding.standing',
  emptyNode,
  union<Standing>({ member: { mesh: founding }, empty: { nodes: array(emptyNode) } }),
);

const rememberMs = 5000;
/** The lowest id proposes at once, and each next one this much later, in case the lower ones cannot. */
const turnMs = 1000;

/** Finds the mesh that a new node belongs to: the one that its seeds are in, or one that it founds with them. */
export class Admission {
  private mesh: Founding | undefined;
  private readonly self: EmptyNode;
  private readonly ballot: FoundingBallot;
  private readonly callers = new Map<string, { node: EmptyNode; at: number }>();
  private quorumSince: number | undefined;
  private announce: (mesh: Founding) => void = () => {};

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Rpc,
    record: NodeRecord,
    private readonly settings: Pick<NodeSettings, 'expect' | 'mayFound' | 'zone'>,
    private readonly tuning: Tuning,
  ) {
    this.mesh = record.fields.mesh;
    this.self = { id: rpc.self.id, address: rpc.self.address, zone: settings.zone };
    this.ballot = new FoundingBallot(rpc, record, () => this.mesh);
    rpc.handle(foundedMethod, (mesh) => {
      this.mesh ??= mesh;
      this.announce(this.mesh);
      return true;
    });
    rpc.handle(standingMethod, (node): Standing => {
      if (this.mesh) return { kind: 'member', mesh: record.fields.mesh ?? this.mesh };
      this.callers.set(node.id, { node, at: runtime.clock.now() });
      return { kind: 'empty', nodes: this.emptyNodes() };
    });
  }

  async findMesh(seeds: Seeds, waiting: (reason: string) => void): Promise<Founding> {
    const announced = new Promise<Founding>((resolve) => {
      this.announce = resolve;
    });
    const attempt = async (): Promise<Founding | undefined> => {
      const found = this.mesh ?? (await this.attempt(await seeds.meet(({ meshId }) => meshId !== ''), waiting));
      this.mesh ??= found;
      return this.mesh;
    };
    return Promise.race([announced, this.runtime.tasks.retry(attempt)]);
  }

  private async attempt(round: SeedRound, waiting: (reason: string) => void): Promise<Founding | undefined> {
    round.throwIfRefused();
    const ask = (seed: Peer): Promise<Standing | undefined> =>
      this.rpc.call(seed, standingMethod, this.self).catch(unanswered);
    const standings = await Promise.all(round.others.map(ask));
    const member = standings.find((standing) => standing?.kind === 'member');
    if (member || this.mesh) return member?.mesh;
    // A member that was met and did not answer still rules a founding out.
    if (round.others.some(({ meshId }) => meshId !== '')) return undefined;

    const heard = standings.flatMap((standing) => (standing?.kind === 'empty' ? standing.nodes : []));
    const all = [...new Map([...heard, ...this.emptyNodes()].map((node) => [node.id, node])).values()];
    const { nodes, expect, reason } = this.quorum(round, all);
    if (nodes.length < expect) {
      this.quorumSince = undefined;
      waiting(`${reason} ${round.troubles}`.trim());
      return undefined;
    }
    const now = this.runtime.clock.now();
    this.quorumSince ??= now;
    if (now - this.quorumSince < turnMs * nodes.filter(({ id }) => id < this.self.id).length) return undefined;
    return this.ballot.propose(nodes, expect, (founders) => this.draft(founders as EmptyNode[]));
  }

  /** The nodes that may found a mesh with this one, and how many of them it takes. */
  private quorum(round: SeedRound, all: EmptyNode[]): { nodes: EmptyNode[]; expect: number; reason: string } {
    const { expect, mayFound = true } = this.settings;
    const { seeds, encounters } = round;
    const never = (reason: string): ReturnType<Admission['quorum']> => ({ nodes: [], expect: 1, reason });
    const forMember = 'Waiting for a seed that is in a mesh.';
    if (!mayFound) return never(forMember);
    if (expect !== undefined) {
      return { nodes: all, expect, reason: `Waiting for ${expect} nodes to found the mesh; ${all.length} so far.` };
    }
    if (seeds.length === 0) return { nodes: [this.self], expect: 1, reason: '' };

    const ids = seeds.map((seed) => new Set(encounters.flatMap((one) => (one.seed === seed && one.met?.id) || [])));
    // A name for many nodes may, for a moment, lead to this one alone. Founding on that could make several meshes.
    const isVague = ids.some(({ size }) => size > 1) || (seeds.length === 1 && !this.isExact(seeds[0] as string));
    if (isVague || !ids.some((set) => set.has(this.self.id))) return never(`${forMember} To found one, set expect.`);
    const nodes = all.filter(({ id }) => ids.some((set) => set.has(id)));
    const missing = ids.filter(({ size }) => size === 0).length;
    const wanted = new Set(ids.flatMap((set) => [...set])).size + missing;
    return { nodes, expect: wanted, reason: `Waiting for all ${seeds.length} seeds, to found the mesh with them.` };
  }

  private isExact(seed: string): boolean {
    const host = readAddress(seed)?.host ?? '';
    return host === readAddress(this.self.address)?.host || host === 'localhost' || /^[\d.]+$|:/.test(host);
  }

  private emptyNodes(): EmptyNode[] {
    const since = this.runtime.clock.now() - rememberMs;
    for (const [id, { at }] of this.callers) if (at < since) this.callers.delete(id);
    return [this.self, ...[...this.callers.values()].map(({ node }) => node)];
  }

  private draft(founders: EmptyNode[]): Founding {
    // Neighbours in this list share shards, so it takes one node from each zone in turn.
    const byId = founders.toSorted((a, b) => (a.id < b.id ? -1 : 1));
    const zones = [...new Set(byId.map(({ zone }) => zone))].map((zone) => byId.filter((node) => node.zone === zone));
    const dealt = byId.flatMap((_, turn) => zones.flatMap((nodes) => nodes[turn] ?? []));
    let shards = this.tuning.initialShards;
    while (shards < this.tuning.shardsPerNode * founders.length) shards *= 2;
    return { meshId: newId(this.runtime.random), founders: dealt.map(({ id, address }) => ({ id, address })), shards };
  }
}
