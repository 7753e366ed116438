import QuickLRU from 'quick-lru';
import { hasCode, WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Connection, Transport } from '../core/ports.ts';
import type { Runtime } from '../core/tasks.ts';
import type { Backlog } from './backlog.ts';
import { Dial } from './dial.ts';
import { Handlers, stoppedEarly } from './handlers.ts';
import type { Identity } from './hello.ts';
import type { Link } from './link.ts';
import { LinkPool } from './link-pool.ts';
import { Loopback } from './loopback.ts';
import type { Method, Notice } from './messages.ts';
import type { Waiter } from './pending.ts';
import { Sweeper } from './sweeper.ts';

/** A failed dial stands for this long, so that a dead peer is not dialled once for every request. */
const redialAfterMs = 200;
const rememberedAddresses = 4096;
const defaultCallTimeoutMs = 3000;

/**
 * Typed messages to peers by id. A request fails with `UNAVAILABLE` or `OVERLOADED` if it was not handled, and with
 * `OUTCOME_UNKNOWN` if it may have been.
 */
export class Rpc {
  private identity: Identity;
  private readonly handlers: Handlers;
  private readonly sweeper: Sweeper;
  private readonly pool: LinkPool;
  private readonly loopback: Loopback;
  private readonly dials = new Map<string, Dial>();
  private readonly addresses = new QuickLRU<string, string>({ maxSize: rememberedAddresses });

  constructor(
    private readonly runtime: Runtime,
    transport: Transport,
    self: Peer,
    meshId = '',
  ) {
    this.identity = { id: self.id, address: self.address, meshId, life: runtime.random.hex(16), era: 0 };
    this.handlers = new Handlers(runtime);
    this.sweeper = new Sweeper(runtime);
    this.loopback = new Loopback(runtime.clock, this.handlers, this.sweeper);
    const identity = (): Identity => this.identity;
    this.pool = new LinkPool(runtime, transport, this.handlers, this.sweeper, identity, (link) => this.opened(link));
    runtime.tasks.signal.addEventListener('abort', () => this.close());
  }

  get self(): Identity {
    return this.identity;
  }

  /** From here on, nodes of any other mesh are refused. */
  enterMesh(meshId: string): void {
    this.identity = { ...this.identity, meshId };
    for (const link of this.pool.all()) if (link.peer.meshId !== meshId) link.close();
  }

  /** From here on, nodes of an earlier era are refused, unless they are among the survivors. */
  enterEra(era: number, survivors: readonly string[]): void {
    this.identity = { ...this.identity, era };
    this.pool.survivors = survivors;
    for (const link of this.pool.all()) if (this.pool.isLeftBehind(link.peer)) link.close();
  }

  /** Called whenever this node is refused for being of an earlier era. */
  onOutcast(listener: () => void): void {
    this.pool.onOutcast = listener;
  }

  handle<Body, Answer>(
    method: Method<Body, Answer>,
    handler: (body: Body, from: Identity) => NoInfer<Answer> | Promise<NoInfer<Answer>>,
    /** In place of the one that all users' requests share. */
    backlog?: Backlog,
  ): void {
    this.handlers.add(method, handler, backlog);
  }

  on<Body>(notice: Notice<Body>, handler: (body: Body, from: Identity) => void): void {
    this.handlers.add(notice, handler);
  }

  accept(connection: Connection): void {
    this.pool.accept(connection);
  }

  /** Finds out who is at an address, which may be this node itself. Fails with the cause of a refusal. */
  async meet(address: string): Promise<Identity> {
    const known = this.pool.all().find((link) => link.peer.address === address && !link.relayed);
    const link = known ?? (await this.pool.dial({ id: '', address }));
    if (link.peer.id === this.identity.id) link.close();
    return link.peer;
  }

  /** For hot paths: no promise and no timer. The body must not change until the waiter has heard. */
  request<Body, Answer>(to: Peer, method: Method<Body, Answer>, body: Body, waiter: Waiter<Answer>): void {
    if (to.id === this.identity.id) return this.loopback.request(this.identity, method, body, waiter);
    const link = this.pool.best(to.id);
    if (link) return link.request(method, body, waiter);
    const dial = this.dialTo(to);
    this.sweeper.add(dial);
    dial.request(method, body, waiter);
  }

  call<Body, Answer>(
    to: Peer,
    method: Method<Body, Answer>,
    body: Body,
    timeoutMs = defaultCallTimeoutMs,
  ): Promise<Answer> {
    const deadline = this.runtime.clock.now() + timeoutMs;
    return new Promise((resolve, reject) => this.request(to, method, body, { deadline, resolve, reject }));
  }

  /** To another node. False if it is already known to be lost. */
  notify<Body>(to: Peer, notice: Notice<Body>, body: Body): boolean {
    return (this.pool.best(to.id) ?? this.dialTo(to)).notify(notice, body);
  }

  /** The peer with the latest address known for it. */
  current(peer: Peer): Peer {
    const address = peer.id === this.identity.id ? this.identity.address : this.addresses.peek(peer.id);
    return address === undefined || address === peer.address ? peer : { id: peer.id, address };
  }

  /** Notes an address to try first for this peer. */
  learn(peer: Peer): void {
    if (peer.address && !this.pool.best(peer.id)) this.addresses.set(peer.id, peer.address);
  }

  isLinked(peer: Peer): boolean {
    return this.lifeOf(peer) !== undefined;
  }

  /** Which start of the peer is at the other end of the link; nothing without a link. */
  lifeOf(peer: Peer): string | undefined {
    return peer.id === this.identity.id ? this.identity.life : this.pool.best(peer.id)?.peer.life;
  }

  /** The nodes to which a link is open. */
  connected(): Peer[] {
    const links = this.pool.all().filter((link) => link.peer.address && this.pool.best(link.peer.id) === link);
    return links.map((link) => link.peer);
  }

  /** What waits to be sent, on all links together. */
  get queuedBytes(): number {
    return this.pool.all().reduce((sum, link) => sum + link.queuedBytes, 0);
  }

  private opened(link: Link): void {
    const { id, address } = link.peer;
    if (address) this.addresses.set(id, address);
    this.dials.get(id)?.succeed(link);
    this.dials.delete(id);
  }

  private dialTo(to: Peer): Dial {
    const existing = this.dials.get(to.id);
    if (existing) return existing;
    const { tasks } = this.runtime;
    const dial = new Dial(to.address);
    if (tasks.stopped) {
      dial.fail(tasks.signal.reason);
      return dial;
    }
    this.dials.set(to.id, dial);
    tasks.spawn(async () => {
      const failure = await this.reach(to);
      if (this.dials.get(to.id) !== dial) return;
      dial.fail(new WeftnetError('UNAVAILABLE', failure?.message ?? `${to.address} closed the connection.`));
      tasks.after(redialAfterMs, () => this.dials.get(to.id) === dial && this.dials.delete(to.id));
    });
    return dial;
  }

  /** Success shows as an opened link. */
  private async reach(to: Peer): Promise<WeftnetError | undefined> {
    const latest = this.current(to);
    let failure: WeftnetError | undefined;
    for (const address of new Set([latest.address, to.address])) {
      if (!address || this.pool.best(to.id)) continue;
      try {
        await this.pool.dial({ id: to.id, address });
      } catch (error) {
        if (!(error instanceof WeftnetError)) throw error;
        failure = error;
      }
    }
    if (!this.pool.best(to.id) && !hasCode(failure, 'UNAUTHORIZED')) await this.pool.dialThroughNeighbours(latest);
    return failure;
  }

  private close(): void {
    for (const dial of this.dials.values()) dial.fail(this.runtime.tasks.signal.reason);
    this.dials.clear();
    this.pool.close();
    this.loopback.close(stoppedEarly());
  }
}
