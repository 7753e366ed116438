import { unanswered, WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Peers } from '../../peers/peers.ts';
import type { Method } from '../../rpc/messages.ts';
import { Courier } from './courier.ts';
import { Joiner } from './joiner.ts';
import { Locator } from './locator.ts';
import * as messages from './messages.ts';
import { Neighbourhood, type TapestryRpc } from './neighbourhood.ts';
import { PointerStore } from './pointers.ts';
import { Publisher } from './publisher.ts';
import { Refresher } from './refresher.ts';
import { NeighbourMap } from './table.ts';
import { defaultTapestryTuning, type TapestryTuning } from './tuning.ts';

/** A neighbour that misses the farewell finds out when it next calls. */
const farewellMs = 250;
const joinPatienceMs = 2000;

/** One node's part in Tapestry: wires the procedures to their messages and their timers. */
export class Tapestry {
  readonly map: NeighbourMap;
  readonly pointers: PointerStore;
  readonly publisher: Publisher;
  readonly locator: Locator;
  private readonly neighbourhood: Neighbourhood;
  private readonly refresher: Refresher;
  private readonly courier: Courier;
  private hasLeft = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: TapestryRpc,
    peers: Pick<Peers, 'onDown' | 'roundTripMs'>,
    tuning: Partial<TapestryTuning> = {},
  ) {
    const { base, asideHops, refreshMs, republishMs } = { ...defaultTapestryTuning, ...tuning };
    const self = { id: rpc.self.id, address: rpc.self.address };
    this.map = new NeighbourMap(self, base, (madeHole) => {
      this.courier.followSoon();
      if (madeHole) this.refresher.hurry();
    });
    this.pointers = new PointerStore(runtime.clock);
    this.neighbourhood = new Neighbourhood(runtime, rpc, peers, this.map);
    this.refresher = new Refresher(runtime, this.map, this.neighbourhood, refreshMs);
    this.courier = new Courier(runtime, rpc, this.map, this.neighbourhood, this.pointers, asideHops);
    this.publisher = new Publisher(runtime, self, this.courier, republishMs);
    this.locator = new Locator(runtime.tasks, this.map, this.neighbourhood, this.pointers);
    this.neighbourhood.onRestart = (id) => this.courier.followSoon(id);
    this.neighbourhood.onLoss = (id) => this.refresher.checkEntryOf(id);
    // The failure detector is quicker than the next round, but a suspect is still asked before it is evicted.
    peers.onDown(({ id }) => this.map.get(id) && this.refresher.checkEntryOf(id));
    runtime.tasks.every(republishMs / 2, () => this.courier.follow());

    this.serve(messages.greet, (greeting, from) => {
      const named = this.neighbourhood.greeted(from, greeting);
      return greeting.isJoining ? this.courier.follow().then(() => named) : named;
    });
    this.serve(messages.leaving, (_, from) => void this.neighbourhood.lose(from));
    this.serve(messages.publish, (publication) => this.courier.deposit(publication));
    this.serve(messages.locate, (query) => this.locator.locate(query));
    this.serve(messages.holds, (key) => this.publisher.holds(key));
    this.serve(messages.trail, ({ key, level }) => this.locator.trail(key, level));
    rpc.on(messages.joined, (_, from) => this.neighbourhood.unpin(from.id));
    rpc.on(messages.aside, (pointers) => this.courier.receiveAside(pointers));
  }

  /**
   * Resolves once every node that needs this one lists it, and has passed on the pointers that are now its own. If
   * none of `members` lets it in soon, it goes on alone. `contacts` gives living members, through which parts that
   * have lost each other merge.
   */
  async join(members: readonly Peer[], contacts: () => readonly Peer[]): Promise<void> {
    const { clock, tasks } = this.runtime;
    const others = members.filter(({ id }) => id !== this.map.self.id);
    const until = clock.now() + joinPatienceMs;
    let turn = 0;
    await tasks.retry(async () => {
      const via = others[turn++ % others.length];
      const isIn = !via || (await new Joiner(this.rpc, this.map, this.neighbourhood).join(via));
      return isIn || clock.now() > until || undefined;
    });
    this.locator.isSettled = true;
    if (!this.hasLeft) this.refresher.start(contacts);
  }

  /** Resolves to whether the key's root now knows if this node publishes it. A node that is joining cannot tell. */
  async spread(key: string): Promise<boolean> {
    const { isSettled } = this.locator;
    return (await this.publisher.spread(key)) && isSettled;
  }

  /** Members that were heard of elsewhere, which may be missing here. */
  consider(members: readonly Peer[]): void {
    this.refresher.consider(members);
  }

  /** Called when this node hears again from a neighbour that was running all along, as when a partition ends. */
  onReunion(listener: () => void): void {
    this.neighbourhood.onReunion = listener;
  }

  /** Tells its neighbours and stops answering. Its heirs have its pointers already. */
  async leave(): Promise<void> {
    this.hasLeft = true;
    this.refresher.stop();
    const tell = (peer: Peer): unknown =>
      this.rpc.call(peer, messages.leaving, undefined, farewellMs).catch(unanswered);
    await Promise.all(this.map.all().map(({ peer }) => tell(peer)));
  }

  private serve<Body, Answer>(
    method: Method<Body, Answer>,
    handler: (body: Body, from: Peer) => Answer | Promise<Answer>,
  ): void {
    this.rpc.handle(method, (body, from) => {
      if (this.hasLeft) throw new WeftnetError('UNAVAILABLE', `${this.map.self.address} is leaving.`);
      return handler(body, from);
    });
  }
}
