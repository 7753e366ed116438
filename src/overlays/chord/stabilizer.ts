import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Caller } from './caller.ts';
import { notify, type View } from './messages.ts';
import type { RingTable } from './table.ts';

/** Keeps the successor list and the predecessor right, by Zave's corrected protocol. */
export class Stabilizer {
  private readonly asking = new Set<string>();
  /** The view that the successor list was last copied from. */
  private copied: { id: string; version: number } | undefined;
  private predecessorHeardAt = 0;

  constructor(
    private readonly runtime: Runtime,
    private readonly table: RingTable,
    private readonly caller: Caller,
    private readonly stabilizeMs: number,
  ) {}

  /** A node without a successor starts from its predecessor, as a ring of one does in the paper. */
  async stabilize(): Promise<void> {
    const node = this.table.successor ?? this.table.predecessor;
    if (node) await this.notify(node);
  }

  /** Offers this node as a predecessor, and takes the other as successor if its answer shows it to be the nearest. */
  async notify(node: Peer): Promise<void> {
    const { table, copied } = this;
    if (this.asking.has(node.id)) return;
    this.asking.add(node.id);
    const known = copied?.id === node.id && table.successor?.id === node.id ? copied.version : undefined;
    const reply = await this.caller.ask(node, notify, known);
    this.asking.delete(node.id);
    if (reply.kind === 'answer' && reply.answer) await this.reconcile(reply.from, reply.answer);
  }

  /** Takes in a view that came from the node itself. */
  async reconcile(node: Peer, view: View): Promise<void> {
    const { table } = this;
    const nearer = this.nearestBefore(node, view);
    // A restarted node first hears from its predecessor, and would cut that one's list short by pointing back at it.
    const postponed = nearer !== undefined && !table.successor;
    if (!postponed) this.adopt(node, view);
    // Ask before adopting: a dead node taken on hearsay would push live ones off the end of the list.
    if (nearer && table.precedesSuccessor(nearer)) await this.notify(nearer);
    if (postponed && !table.successor && !table.isDead(node)) this.adopt(node, view);
  }

  /** The receiving side of `notify`. */
  notified(node: Peer, knownVersion: number | undefined): View | undefined {
    const { table } = this;
    this.runtime.tasks.spawn(() => this.rectify(node));
    return knownVersion === table.view.version && table.predecessor?.id === node.id ? undefined : table.view;
  }

  /** A living predecessor notifies once a period, so only a late one is asked. */
  async checkPredecessor(): Promise<void> {
    const { predecessor } = this.table;
    const silentMs = this.runtime.clock.now() - this.predecessorHeardAt;
    if (predecessor && silentMs > 1.25 * this.stabilizeMs) await this.caller.ping(predecessor);
  }

  private async rectify(node: Peer): Promise<void> {
    const { table } = this;
    const fits = (): boolean => table.predecessor?.id === node.id || table.followsPredecessor(node);
    if (!fits() && table.predecessor) await this.caller.ping(table.predecessor);
    if (!fits() || table.isDead(node)) return;
    this.predecessorHeardAt = this.runtime.clock.now();
    table.setPredecessor(node);
  }

  private adopt(node: Peer, view: View): void {
    const { table } = this;
    if (table.successor?.id !== node.id && !table.precedesSuccessor(node)) return;
    this.copied = { id: node.id, version: view.version };
    table.setSuccessors(node, view.successors);
  }

  /** The paper looks only at the predecessor. The list saves walking back round a small ring. */
  private nearestBefore(node: Peer, { predecessor, successors }: View): Peer | undefined {
    const { table } = this;
    let nearest = node;
    for (const other of successors) {
      if (table.ahead(other) < table.ahead(nearest) && !table.isDead(other)) nearest = other;
    }
    if (predecessor && table.ahead(predecessor) <= table.ahead(nearest)) nearest = predecessor;
    return nearest === node ? undefined : nearest;
  }
}
