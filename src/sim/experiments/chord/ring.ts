import { unanswered } from '../../../core/errors.ts';
import { distance, type Peer, positionOf, ringSize } from '../../../core/ids.ts';
import type { Tasks } from '../../../core/tasks.ts';
import type { RingRpc } from '../../../overlays/chord/caller.ts';
import { Chord, type ChordTuning } from '../../../overlays/chord/chord.ts';
import { findSuccessor, type Query } from '../../../overlays/chord/messages.ts';
import { Peers } from '../../../peers/peers.ts';
import { Rpc } from '../../../rpc/rpc.ts';
import type { Machine } from '../../world/machine.ts';
import type { World } from '../../world/world.ts';
import { bootHost, listeningRpc } from '../host.ts';
import { LightLink, type LightNetwork } from '../light-link.ts';
import { waves } from '../waves.ts';

export interface RingNode extends Peer {
  readonly position: number;
  readonly machine: Machine;
  readonly tasks: Tasks;
  readonly chord: Chord;
}

/** One lookup, as seen from the messages that carried it. */
export interface Trace {
  readonly origin: RingNode;
  readonly position: number;
  /** Each message to a living node, also on a branch that came to nothing. */
  readonly hops: [from: RingNode, to: RingNode][];
  /** Messages to dead nodes. */
  timeouts: number;
  tookMs: number;
  /** Whether the answer was the key's successor when it got back. An error is not right. */
  right: boolean;
}

/** Each wave of joins adds this much to the ring. */
const growth = 0.1;

/** Nodes that run Chord alone, over the shipped RPC unless they are given a light network. */
export class SimulatedRing {
  /** Those that have joined and not left, in ring order. */
  readonly members: RingNode[] = [];
  private readonly running = new Map<string, RingNode>();
  private readonly joining = new Map<string, RingNode>();
  private readonly traces = new Map<number, Trace>();
  private booted = 0;

  constructor(
    readonly world: World,
    private readonly tuning: Partial<ChordTuning>,
    private readonly light?: LightNetwork,
  ) {}

  anyMember(): RingNode {
    return this.world.random.pick(this.members);
  }

  successor(position: number): RingNode {
    return this.members[this.rank(position) % this.members.length] as RingNode;
  }

  async growTo(size: number, onProgress?: (members: number) => void): Promise<void> {
    for (const length of waves(this.members.length, size, growth)) {
      await this.world.run(Promise.all(Array.from({ length }, () => this.join())));
      onProgress?.(this.members.length);
    }
  }

  /** A new node joins through a random member, and through another if that one goes. */
  async join(): Promise<void> {
    const node = await this.boot();
    node.chord.start(async () => []);
    const attempt = (): Promise<true | undefined> => node.chord.join(this.anyMember()).then(() => true, unanswered);
    this.joining.set(node.id, node);
    if (this.members.length > 0) await node.tasks.retry(attempt);
    this.joining.delete(node.id);
    this.members.splice(this.rank(node.position), 0, node);
  }

  async leave(node: RingNode): Promise<void> {
    this.members.splice(this.rank(node.position), 1);
    await node.chord.leave();
    this.running.delete(node.id);
    node.tasks.stop();
  }

  /** Nobody is told, and no connection is reset. */
  fail(node: RingNode): void {
    this.members.splice(this.rank(node.position), 1);
    this.running.delete(node.id);
    node.machine.crash({ powerCut: true });
    node.tasks.stop();
  }

  /** Of a random position, from a random member. */
  async lookUp(): Promise<Trace> {
    const position = this.world.random.below(ringSize);
    const trace: Trace = { origin: this.anyMember(), position, hops: [], timeouts: 0, tookMs: 0, right: false };
    const startedAt = this.world.now;
    this.traces.set(position, trace);
    const found = await trace.origin.chord.findSuccessor(position).catch(unanswered);
    this.traces.delete(position);
    trace.tookMs = this.world.now - startedAt;
    trace.right = found !== undefined && this.isSuccessor(found.member, position);
    return trace;
  }

  /** They start at even steps over the given time, without waiting for each other. */
  async lookUpMany(count: number, spreadMs = 0): Promise<Trace[]> {
    const traces: Promise<Trace>[] = [];
    while (traces.length < count) {
      traces.push(this.lookUp());
      if (spreadMs > 0) await this.world.runFor(spreadMs / count);
    }
    return this.world.run(Promise.all(traces));
  }

  /** A node is part of the ring a moment before its join resolves, so it may be the answer while it joins. */
  private isSuccessor(answer: Peer, position: number): boolean {
    const owner = this.successor(position);
    if (owner.id === answer.id) return true;
    const node = this.joining.get(answer.id);
    return node !== undefined && distance(position, node.position) < distance(position, owner.position);
  }

  /** How many members lie before the position. */
  private rank(position: number): number {
    let [low, high] = [0, this.members.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.members[middle] as RingNode).position < position) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private async boot(): Promise<RingNode> {
    const host = bootHost(this.world, this.booted++);
    const { machine, runtime, self } = host;
    const rpc = this.light ? new LightLink(this.light, runtime, self) : await listeningRpc(host);
    const peers = rpc instanceof Rpc ? new Peers(runtime, rpc) : rpc;
    this.tap(rpc);
    const chord = new Chord(runtime, rpc, peers, this.tuning);
    const node = { ...self, position: positionOf(self.id), machine, tasks: runtime.tasks, chord };
    this.running.set(node.id, node);
    return node;
  }

  /** A lookup's messages are told apart by its position, which is random. */
  private tap(rpc: RingRpc): void {
    const call = rpc.call.bind(rpc);
    rpc.call = (to, method, body, timeoutMs) => {
      const trace = method.id === findSuccessor.id ? this.traces.get((body as Query).position) : undefined;
      const sender = trace && this.running.get(rpc.self.id);
      if (trace && sender) {
        const receiver = this.running.get(to.id);
        if (receiver) trace.hops.push([sender, receiver]);
        else trace.timeouts++;
      }
      return call(to, method, body, timeoutMs);
    };
  }
}
