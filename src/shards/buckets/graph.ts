import type { Runtime } from '../../core/tasks.ts';
import { type Ground, SkipNode } from '../../overlays/skip-graph/skip-node.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { ShardHost } from '../host.ts';
import type { Leadership } from '../raft/leadership.ts';
import { hashedSpace } from '../range.ts';
import type { Replica } from '../replica.ts';
import type { Descriptor } from '../routing/descriptor.ts';
import type { ShardService } from '../service.ts';
import type { ShardState } from '../shard-state.ts';
import type { BucketFinder } from './finder.ts';
import { type BucketLink, bareLink, firstOf, linkTo, questionMethod } from './links.ts';

/** A bucket checks its links again soon after they changed, and ever more seldom while they do not. */
const minRepairMs = 1000;
const maxRepairMs = 64_000;
const maxRepairing = 8;

interface Vertex {
  readonly node: SkipNode<BucketLink>;
  readonly leadership: Leadership;
  isInserted: boolean;
  pauseMs: number;
  /** Never, while a repair is under way. */
  dueAt: number;
}

/** The skip graph's nodes for the buckets that this node leads. Their upper levels live only as long as the lead. */
export class BucketGraph {
  private readonly vertices = new Map<Replica, Vertex>();
  private repairing = 0;

  constructor(
    private readonly runtime: Runtime,
    rpc: Rpc,
    private readonly host: Pick<ShardHost, 'held' | 'replica' | 'onReshaped' | 'onTick'>,
    service: ShardService,
    private readonly finder: BucketFinder,
  ) {
    rpc.handle(questionMethod, (request) => {
      const replica = host.replica(request.shard);
      if (replica.isRetired || replica.state?.isFrozen) return { kind: 'answer' as const, answer: undefined };
      const node = replica.serving(request.place) && this.vertexOf(replica)?.node;
      return node ? { kind: 'answer' as const, answer: node.answer(request.question) } : service.redirect(request);
    });
    host.onReshaped((replica) => {
      const vertex = this.vertexOf(replica);
      if (!vertex) return;
      vertex.pauseMs = minRepairMs;
      if (Number.isFinite(vertex.dueAt)) vertex.dueAt = Math.min(vertex.dueAt, runtime.clock.now() + minRepairMs);
    });
    host.onTick(() => this.repairDue());
    for (const replica of host.held) this.vertexOf(replica);
  }

  /** Nothing unless this node leads the bucket. */
  nodeOf(replica: Replica): SkipNode<BucketLink> | undefined {
    return this.vertexOf(replica)?.node;
  }

  private vertexOf(replica: Replica): Vertex | undefined {
    const { state, raft } = replica;
    const known = this.vertices.get(replica);
    if (known && known.leadership === raft.leadership) return known;
    this.vertices.delete(replica);
    if (!state || state.space === hashedSpace || !raft.leadership) return undefined;
    let ground = groundOf(replica, state);
    const readGround = (): Ground<BucketLink> => {
      if (replica.state === state) ground = groundOf(replica, state);
      return ground;
    };
    const node = new SkipNode(readGround, this.finder.ask, firstOf(state));
    const vertex = { node, leadership: raft.leadership, isInserted: false, pauseMs: minRepairMs, dueAt: 0 };
    this.vertices.set(replica, vertex);
    return vertex;
  }

  private repairDue(): void {
    if (this.vertices.size === 0) return;
    const now = this.runtime.clock.now();
    for (const [replica, vertex] of this.vertices) {
      if (this.repairing >= maxRepairing) return;
      if (vertex.dueAt > now || replica.state?.isFrozen || !vertex.leadership.canServe) continue;
      vertex.dueAt = Number.POSITIVE_INFINITY;
      this.repairing++;
      this.runtime.tasks.spawn(() => this.repair(replica, vertex));
    }
  }

  private async repair(replica: Replica, vertex: Vertex): Promise<void> {
    const { clock, random } = this.runtime;
    if (!vertex.isInserted) await vertex.node.insert(this.buddyOf(replica));
    const hasChanged = !vertex.isInserted || (await vertex.node.repair());
    vertex.isInserted = true;
    vertex.pauseMs = hasChanged ? minRepairMs : Math.min(maxRepairMs, 2 * vertex.pauseMs);
    vertex.dueAt = clock.now() + vertex.pauseMs * (1 + random.fraction());
    this.repairing--;
    this.repairDue();
  }

  /** The nearest bucket on the left of which this node has a copy: after a split, the other half. */
  private buddyOf({ state: own }: Replica): BucketLink | undefined {
    let best: Replica | undefined;
    for (const replica of this.host.held) {
      const { state } = replica;
      if (!own || state?.space !== own.space || state.start >= own.start || state.isFrozen) continue;
      if (!best?.state || state.start > best.state.start) best = replica;
    }
    return best?.descriptor && linkTo(best.descriptor);
  }
}

function groundOf(replica: Replica, { space, end, right }: ShardState): Ground<BucketLink> {
  const self = linkTo(replica.descriptor as Descriptor);
  return { self, end, right: right && bareLink(space, right.id, end, right.voters) };
}
