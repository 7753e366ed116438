import { unanswered, WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Periodic, Runtime } from '../../core/tasks.ts';
import type { Peers } from '../../peers/peers.ts';
import type { Method } from '../../rpc/messages.ts';
import { Caller, type RingRpc } from './caller.ts';
import { FingerRepair } from './fingers.ts';
import { Joiner } from './joiner.ts';
import type { Lookup, Neighbours, View } from './messages.ts';
import * as messages from './messages.ts';
import { lookupOf, newQuery } from './remote.ts';
import { Router } from './router.ts';
import { Stabilizer } from './stabilizer.ts';
import { peerOf, RingTable } from './table.ts';
import { type ChordTuning, defaultChordTuning } from './tuning.ts';

export type { ChordTuning, Lookup, Neighbours };

/** A neighbour that misses the farewell finds out when it next stabilizes. */
const farewellMs = 250;

/** One node's part in the ring: wires the procedures to their messages and their timers. */
export class Chord {
  private readonly tuning: ChordTuning;
  private readonly table: RingTable;
  private readonly caller: Caller;
  private readonly stabilizer: Stabilizer;
  private readonly router: Router;
  private readonly fingers: FingerRepair;
  private readonly joiner: Joiner;
  private readonly listeners: (() => void)[] = [];
  private fixingFingers: Periodic | undefined;
  private probing: Periodic | undefined;
  private isMember = false;
  /** The view before the changes that have not been announced yet. */
  private announced: View | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: RingRpc,
    peers: Pick<Peers, 'onDown' | 'roundTripMs'>,
    tuning: Partial<ChordTuning> = {},
  ) {
    this.tuning = { ...defaultChordTuning, ...tuning };
    const { successors, stabilizeMs, hopTimeoutMs } = this.tuning;
    const table = new RingTable(runtime, peerOf(rpc.self), successors, (before) => this.changed(before));
    const dead = (peer: Peer): void => this.evict(peer);
    this.table = table;
    this.caller = new Caller(runtime.clock, rpc, { alive: (peer) => table.heardFrom(peer), dead });
    this.stabilizer = new Stabilizer(runtime, table, this.caller, stabilizeMs);
    this.router = new Router(runtime, table, this.caller, hopTimeoutMs);
    this.fingers = new FingerRepair(table, this.router, this.caller, peers, this.tuning);
    this.joiner = new Joiner(runtime, rpc, table, this.caller, this.stabilizer);
    peers.onDown(dead);
    this.serve(messages.findSuccessor, (query) => this.router.findSuccessor(query));
    this.serve(messages.neighbours, () => this.neighbours());
    this.serve(messages.ping, () => undefined);
    this.serve(messages.leaving, (_, from) => void table.evict(from.id));
    this.serve(messages.notify, (version, from) => {
      table.heardFrom(from);
      return this.stabilizer.notified(peerOf(from), version);
    });
    rpc.on(messages.changed, (view, from) => {
      table.heardFrom(from);
      this.spawn(() => this.stabilizer.reconcile(peerOf(from), view));
    });
  }

  /**
   * Becomes a ring of one and starts maintenance. `contacts` gives addresses (seeds, past neighbours) to probe slowly
   * for rings to merge with; promptly and often while it is alone.
   */
  start(contacts: () => Promise<readonly string[]>): void {
    const { stabilizeMs, probeMs } = this.tuning;
    const every = (pauseMs: () => number, work: () => unknown): Periodic =>
      this.runtime.tasks.every(pauseMs, () => this.isMember && work());
    this.isMember = true;
    every(
      () => stabilizeMs,
      () => {
        this.spawn(() => this.stabilizer.stabilize());
        this.spawn(() => this.stabilizer.checkPredecessor());
      },
    );
    this.fixingFingers = every(
      () => this.fingers.pauseMs,
      () => this.fingers.fixFingers(),
    );
    this.probing = every(
      () => (this.table.successor ? probeMs : probeMs / 10),
      () => this.joiner.probe(contacts),
    );
    this.probing.hurry();
  }

  /** Joins, or merges with, the ring of this member. Resolves once its successor and predecessor know of it. */
  async join(via: Peer): Promise<void> {
    this.requireMembership();
    await this.joiner.join(peerOf(via));
  }

  /** Tells its neighbours and stops answering as a member. Prompt, even if they are dead. */
  async leave(): Promise<void> {
    const { predecessor, successor } = this.table;
    if (!this.isMember) return;
    this.isMember = false;
    const tell = (node: Peer | undefined): unknown =>
      node && this.rpc.call(node, messages.leaving, undefined, farewellMs).catch(unanswered);
    await Promise.all([tell(predecessor), tell(successor)]);
  }

  neighbours(): Neighbours {
    const { self, predecessor, successor, successors } = this.table;
    return { self, predecessor: successor && predecessor, successors: [...successors] };
  }

  /** Rejects with `UNAVAILABLE` if it cannot know. */
  async findSuccessor(position: number): Promise<Lookup> {
    this.requireMembership();
    return lookupOf(await this.router.findSuccessor(newQuery(position)));
  }

  /** Called when the predecessor or the successor list changes. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  private serve<Body, Answer>(
    method: Method<Body, Answer>,
    handler: (body: Body, from: Peer) => Answer | Promise<Answer>,
  ): void {
    this.rpc.handle(method, (body, from) => {
      this.requireMembership();
      return handler(body, from);
    });
  }

  private requireMembership(): void {
    if (!this.isMember) throw new WeftnetError('UNAVAILABLE', `${this.table.self.address} is not in a ring.`);
  }

  private spawn(work: () => unknown): void {
    if (this.isMember) this.runtime.tasks.spawn(work);
  }

  private evict(peer: Peer): void {
    const { table } = this;
    const known = table.knownNodes().find((node) => node.id === peer.id);
    const wasSuccessor = table.successor?.id === peer.id;
    table.evict(peer.id);
    if (!known) return;
    this.joiner.remember(known.address);
    if (this.fingers.hasGaps) this.fixingFingers?.hurry();
    if (wasSuccessor) this.spawn(() => this.caller.rollCall(table.knownNodes()));
  }

  private changed(before: View): void {
    if (this.announced) return;
    this.announced = before;
    this.runtime.tasks.soon(() => {
      this.announced = undefined;
      this.spawn(() => this.announce(before));
    });
  }

  private announce(before: View): void {
    const { view, predecessor, successor } = this.table;
    const displaced = before.predecessor?.id === predecessor?.id ? undefined : before.predecessor;
    if (displaced && !this.table.isDead(displaced)) this.rpc.notify(displaced, messages.changed, view);
    if (predecessor && view.successors !== before.successors) this.rpc.notify(predecessor, messages.changed, view);
    if (!successor || successor.id !== before.successors[0]?.id) this.spawn(() => this.stabilizer.stabilize());
    if (!successor) this.probing?.hurry();
    if (this.fingers.hasGaps) this.fixingFingers?.hurry();
    for (const listener of this.listeners) listener();
  }
}
