import QuickLRU from 'quick-lru';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Peers } from '../../peers/peers.ts';
import { askMember, type Verdict } from '../../peers/verdict.ts';
import type { Method } from '../../rpc/messages.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { type Greeting, greet } from './messages.ts';
import type { NeighbourMap } from './table.ts';

export type TapestryRpc = Pick<Rpc, 'self' | 'handle' | 'on' | 'call' | 'notify' | 'current' | 'isLinked' | 'lifeOf'>;

/** Others go on naming a dead node for a while, and each try would cost a timeout. */
const avoidForMs = 3000;
/** After this a lost node is left to come back by itself. */
const retryForMs = 60_000;
const rememberedNodes = 512;

interface Lost {
  readonly peer: Peer;
  readonly life: string | undefined;
  readonly since: number;
  readonly failedAt: number;
}

/** Fills the map, on first-hand evidence only: a node is listed when it speaks, and evicted when it fails to. */
export class Neighbourhood {
  /** Called with the id of a neighbour that has started anew, and so has forgotten its pointers. */
  onRestart: (id: string) => void = () => {};
  /** Called when a neighbour that was given up answers again, and has not restarted meanwhile. */
  onReunion: () => void = () => {};
  /** Called with the id of a neighbour that has just been evicted. */
  onLoss: (id: string) => void = () => {};
  private readonly lost = new QuickLRU<string, Lost>({
    maxSize: rememberedNodes,
  });
  private readonly lives = new WeakMap<object, string | undefined>();

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: TapestryRpc,
    private readonly peers: Pick<Peers, 'roundTripMs'>,
    private readonly map: NeighbourMap,
  ) {}

  async ask<Body, Answer>(peer: Peer, method: Method<Body, Answer>, body: Body): Promise<Verdict<Answer>> {
    const reply = await askMember(this.runtime.clock, this.rpc, peer, method, body);
    if (reply.kind === 'dead') this.lose(peer);
    return reply;
  }

  /** Times a node and lists it if it is near enough, as it does with this one. Gives the nodes that it names. */
  async greet(peer: Peer, wanted: 'holes' | 'map' | 'join'): Promise<Peer[] | undefined> {
    const { clock } = this.runtime;
    const wasLinked = this.rpc.isLinked(peer);
    const known = this.map.get(peer.id)?.roundTripMs;
    const before = known ?? (await this.peers.roundTripMs(peer));
    if (before === undefined) return void this.lose(peer);
    const sentAt = clock.now();
    const filled = wanted === 'holes' ? this.map.filled() : undefined;
    const reply = await this.ask(peer, greet, { roundTripMs: before, isJoining: wanted === 'join', filled });
    if (reply.kind !== 'answer') return undefined;
    // The answer to a joiner waits for its pointers.
    const isTimed = wanted !== 'join' && (wasLinked || known === undefined);
    const sampleMs = isTimed ? clock.now() - sentAt : before;
    // A busy moment only ever lengthens a round trip, so a longer one is believed slowly.
    const roundTripMs = Math.min(sampleMs, before + (sampleMs - before) / 4);
    this.heardFrom(reply.from, roundTripMs, this.map.get(peer.id)?.isPinned ?? false);
    return reply.answer.filter(({ id }) => id !== this.map.self.id);
  }

  /** The receiving side of `greet`. */
  greeted(from: Peer, { roundTripMs, isJoining, filled }: Greeting): Peer[] {
    const named = filled ? this.map.fillersFor(from.id, filled) : this.map.all();
    this.heardFrom(from, this.map.get(from.id)?.roundTripMs ?? roundTripMs, isJoining);
    return named.map(({ peer }) => peer);
  }

  unpin(id: string): void {
    const neighbour = this.map.get(id);
    if (neighbour) this.heardFrom(neighbour.peer, neighbour.roundTripMs, false);
  }

  lose(peer: Peer): void {
    const now = this.runtime.clock.now();
    const neighbour = this.map.get(peer.id);
    const { life = neighbour && this.lives.get(neighbour), since = now } = this.lost.peek(peer.id) ?? {};
    this.lost.set(peer.id, { peer, life, since, failedAt: now });
    this.map.evict(peer.id);
    if (neighbour) this.onLoss(peer.id);
  }

  hasJustFailed(id: string): boolean {
    const lost = this.lost.peek(id);
    return lost !== undefined && this.runtime.clock.now() < lost.failedAt + avoidForMs;
  }

  recentlyLost(): Peer[] {
    const since = this.runtime.clock.now() - retryForMs;
    return [...this.lost.values()].filter((lost) => lost.since > since).map(({ peer }) => peer);
  }

  private heardFrom({ id, address }: Peer, roundTripMs: number, isPinned: boolean): void {
    if (!address) return;
    const before = this.map.get(id);
    const neighbour = { peer: { id, address }, roundTripMs, isPinned };
    const life = this.rpc.lifeOf(neighbour.peer);
    this.lives.set(neighbour, life);
    this.map.offer(neighbour);
    if (before && this.lives.get(before) !== life) this.onRestart(id);
    if (life && this.lost.peek(id)?.life === life) this.onReunion();
    this.lost.delete(id);
  }
}
