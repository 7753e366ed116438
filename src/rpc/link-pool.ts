import { nothing } from '../core/codec.ts';
import { hasCode, WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Clock, Connection, Transport } from '../core/ports.ts';
import type { Runtime } from '../core/tasks.ts';
import type { FrameStream } from './frame-stream.ts';
import type { Handlers } from './handlers.ts';
import { answerHello, type Handshake, type Identity, offerHello, Refusal } from './hello.ts';
import { Link, type LinkOwner } from './link.ts';
import { method } from './messages.ts';
import type { Sweeper } from './sweeper.ts';
import { Tunnels } from './tunnels.ts';

const stillThere = method(3, 'link.stillThere', nothing, nothing, 'control');

const dialTimeoutMs = 2000;
/** Shorter than a dial, so that a restarted node gets in while its old link is still silent. */
const copyCheckMs = 1000;
const relaysTried = 2;
const tidyEveryMs = 5000;
const idleAfterMs = 60_000;

/** Every open link of a node: makes them, picks the best one to each peer, and closes the idle ones. */
export class LinkPool implements LinkOwner {
  readonly clock: Clock;
  /** The nodes that took part in the last recovery. Some of them may not have entered its era yet. */
  survivors: readonly string[] = [];
  onOutcast: () => void = () => {};
  /** The best link comes first. */
  private readonly byPeer = new Map<string, Link[]>();
  private readonly idleMs = new Map<Link, number>();
  private readonly greeting = new Set<FrameStream>();
  private readonly dialling = new Set<AbortController>();
  private readonly tunnels: Tunnels;

  constructor(
    private readonly runtime: Runtime,
    private readonly transport: Transport,
    readonly handlers: Handlers,
    readonly sweeper: Sweeper,
    private readonly self: () => Identity,
    private readonly onOpen: (link: Link) => void,
  ) {
    this.clock = runtime.clock;
    this.tunnels = new Tunnels(handlers, runtime.tasks, {
      selfId: () => self().id,
      accept: (connection) => this.accept(connection, true),
      directLink: async (to) => {
        const link = this.best(to.id);
        return link && !link.relayed ? link : this.dial(to);
      },
    });
    handlers.add(stillThere, () => undefined);
    runtime.tasks.every(tidyEveryMs, () => this.tidy());
  }

  best(id: string): Link | undefined {
    return this.byPeer.get(id)?.[0];
  }

  all(): Link[] {
    return [...this.idleMs.keys()];
  }

  accept(connection: Connection, relayed = false): void {
    if (this.runtime.tasks.stopped) return connection.close();
    const isCopy = (remote: Identity): Promise<boolean> => this.isCopy(remote);
    this.greeting.add(answerHello(connection, this.runtime, isCopy, this.handshake(false, relayed)));
  }

  /** An empty id takes whoever is at the address. */
  dial(to: Peer): Promise<Link> {
    return this.greet(to, false, (signal) => this.transport.connect(to.address, signal));
  }

  /** Resolves to nothing if no neighbour reaches the peer either. */
  async dialThroughNeighbours(to: Peer): Promise<Link | undefined> {
    const relays = [...this.byPeer.values()]
      .flatMap(([link]) => (link && !link.relayed && link.peer.address && link.peer.id !== to.id ? [link] : []))
      .map((link) => ({ link, order: this.runtime.random.fraction() }))
      .sort((a, b) => a.order - b.order)
      .slice(0, relaysTried);
    const attempts = relays.map(({ link }) => this.greet(to, true, async () => this.tunnels.open(link, to)));
    return Promise.any(attempts).catch(() => undefined);
  }

  /** Whether it is a node of an earlier era that had no part in the last recovery. */
  isLeftBehind({ id, address, era }: Identity): boolean {
    return address !== '' && era < this.self().era && !this.survivors.includes(id);
  }

  close(): void {
    for (const controller of this.dialling) controller.abort();
    for (const stream of this.greeting) stream.close();
    for (const link of this.all()) link.close();
  }

  /** If only the path has failed, a relay is then ready when the link is given up. */
  linkDoubted({ peer }: Link): void {
    if (!this.byPeer.get(peer.id)?.some((link) => link.relayed))
      this.runtime.tasks.spawn(() => this.dialThroughNeighbours(peer));
  }

  linkClosed(link: Link): void {
    const others = this.byPeer.get(link.peer.id)?.filter((other) => other !== link) ?? [];
    // A second direct link would take the path that has just failed.
    if (link.isDoubted) others.sort((a, b) => Number(b.relayed) - Number(a.relayed));
    if (others.length > 0) this.byPeer.set(link.peer.id, others);
    else this.byPeer.delete(link.peer.id);
    this.idleMs.delete(link);
    this.tunnels.linkClosed(link);
  }

  private async greet(
    to: Peer,
    relayed: boolean,
    connect: (signal: AbortSignal) => Promise<Connection>,
  ): Promise<Link> {
    this.runtime.tasks.signal.throwIfAborted();
    const controller = new AbortController();
    const { signal } = controller;
    const timer = this.runtime.tasks.after(dialTimeoutMs, () => controller.abort());
    this.dialling.add(controller);
    try {
      return await offerHello(await connect(signal), this.runtime, to.id, signal, this.handshake(true, relayed));
    } catch (error) {
      if (error instanceof Refusal && error.why === 'outcast') this.onOutcast();
      if (!signal.aborted || hasCode(error, 'UNAUTHORIZED')) throw error;
      throw new WeftnetError('UNAVAILABLE', `${to.address} did not answer.`);
    } finally {
      timer.cancel();
      this.dialling.delete(controller);
    }
  }

  private handshake(dialled: boolean, relayed: boolean): Handshake<Link> {
    return {
      self: this.self,
      isOutcast: (remote) => remote.meshId !== '' && this.isLeftBehind(remote),
      open: (stream, remote) => {
        this.greeting.delete(stream);
        const link = new Link(stream, this, remote, dialled, relayed);
        const others = this.byPeer.get(remote.id) ?? [];
        // When two nodes dial each other at once, both settle on the link that the lower id dialled.
        const lower = this.self().id < remote.id;
        const rank = (one: Link): number =>
          4 * Number(one.peer.life !== remote.life) + 2 * Number(one.relayed) + Number(one.dialled !== lower);
        const ranked = [link, ...others].sort((a, b) => rank(a) - rank(b));
        this.byPeer.set(remote.id, ranked);
        this.idleMs.set(link, 0);
        this.onOpen(link);
        return link;
      },
    };
  }

  private async isCopy(remote: Identity): Promise<boolean> {
    const self = this.self();
    if (remote.id === self.id) return remote.life !== self.life;
    const older = this.byPeer.get(remote.id)?.filter((link) => link.peer.life !== remote.life) ?? [];
    const deadline = this.clock.now() + copyCheckMs;
    const answers = (link: Link): Promise<boolean> =>
      new Promise((report) => {
        link.request(stillThere, undefined, { deadline, resolve: () => report(true), reject: () => report(false) });
      });
    if ((await Promise.all(older.map(answers))).includes(true)) return true;
    for (const link of older) link.close();
    return false;
  }

  private tidy(): void {
    for (const stream of this.greeting) if (stream.isClosed) this.greeting.delete(stream);
    for (const [link, before] of this.idleMs) {
      const isBest = this.best(link.peer.id) === link;
      const idleMs = link.used || link.isBusy || this.tunnels.carries(link) ? 0 : before + tidyEveryMs;
      link.used = false;
      this.idleMs.set(link, idleMs);
      if (idleMs >= (isBest ? idleAfterMs : tidyEveryMs)) link.close();
      // The reason for a relay may have passed.
      else if (isBest && link.relayed && link.dialled) this.runtime.tasks.spawn(() => this.dial(link.peer));
    }
  }
}
