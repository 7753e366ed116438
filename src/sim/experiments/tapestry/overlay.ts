import type { Peer } from '../../../core/ids.ts';
import { holds, type Location, locate, type Query } from '../../../overlays/tapestry/messages.ts';
import { Tapestry } from '../../../overlays/tapestry/tapestry.ts';
import type { TapestryTuning } from '../../../overlays/tapestry/tuning.ts';
import { Peers } from '../../../peers/peers.ts';
import type { Rpc } from '../../../rpc/rpc.ts';
import type { Machine } from '../../world/machine.ts';
import type { World } from '../../world/world.ts';
import { bootHost, listeningRpc } from '../host.ts';
import { waves } from '../waves.ts';

export interface OverlayNode extends Peer {
  readonly machine: Machine;
  readonly tapestry: Tapestry;
}

/** One locate, as seen from the messages that carried it. */
export interface Trace {
  readonly hops: [from: Peer, to: Peer][];
  readonly location: Location;
}

/** Each wave of joins adds this much, so that many of them are concurrent. */
const growth = 0.25;

/** Nodes that run Tapestry alone, over the shipped RPC. */
export class SimulatedTapestry {
  members: OverlayNode[] = [];
  /** What each node is given in place of its ring neighbours. */
  contacts: () => readonly Peer[] = () => [];
  private readonly hopsByKey = new Map<string, Trace['hops']>();
  private booted = 0;

  constructor(
    readonly world: World,
    private readonly tuning: Partial<TapestryTuning> = {},
  ) {}

  anyMember(): OverlayNode {
    return this.world.random.pick(this.members);
  }

  async growTo(size: number): Promise<void> {
    for (const length of waves(this.members.length, size, growth)) {
      await this.world.run(Promise.all(Array.from({ length }, () => this.join())));
    }
  }

  /** A node joins through random members. Given the id of one that failed, it is that one on a new address. */
  async join(id?: string): Promise<OverlayNode> {
    const host = bootHost(this.world, this.booted++, id);
    const { machine, runtime, self } = host;
    const rpc = await listeningRpc(host);
    this.tap(rpc);
    const node = { ...self, machine, tapestry: new Tapestry(runtime, rpc, new Peers(runtime, rpc), this.tuning) };
    const via = this.members.length > 0 ? [this.anyMember(), this.anyMember(), this.anyMember()] : [];
    await node.tapestry.join(via, () => this.contacts());
    this.members.push(node);
    return node;
  }

  /** Nobody is told, and no connection is reset. */
  fail(node: OverlayNode): void {
    this.members = this.members.filter((member) => member !== node);
    node.machine.crash({ powerCut: true });
  }

  publish(node: OverlayNode, key: string): Promise<boolean> {
    node.tapestry.publisher.set(key, true);
    return node.tapestry.spread(key);
  }

  /** Messages are told apart by their key, so only one locate of a key may run at a time. */
  async locate(origin: OverlayNode, key: string): Promise<Trace> {
    const hops: Trace['hops'] = [];
    this.hopsByKey.set(key, hops);
    const location = await origin.tapestry.locator.locate({ key, level: 0, tried: [] });
    this.hopsByKey.delete(key);
    return { hops, location };
  }

  /** The ids of the roots that a key is routed to, from every member. */
  async rootsOf(key: string): Promise<Set<string | undefined>> {
    const trails = await Promise.all(this.members.map(({ tapestry }) => tapestry.locator.trail(key, 0)));
    return new Set(trails.map((trail) => trail?.root.id));
  }

  private tap(rpc: Rpc): void {
    const call = rpc.call.bind(rpc);
    rpc.call = (to, method, body, timeoutMs) => {
      const key = method.id === locate.id ? (body as Query).key : method.id === holds.id && (body as string);
      if (key && to.id !== rpc.self.id) this.hopsByKey.get(key)?.push([rpc.self, to]);
      return call(to, method, body, timeoutMs);
    };
  }
}
