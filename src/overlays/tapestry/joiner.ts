import type { Peer } from '../../core/ids.ts';
import { sharedSuffix } from './digits.ts';
import { joined, trail } from './messages.ts';
import type { Neighbourhood, TapestryRpc } from './neighbourhood.ts';
import { type NeighbourMap, ringGap } from './table.ts';

/** The search for near neighbours follows this many of the nearest nodes at each level. */
const searchWidth = 2;

/** One node addition: the question that the source leaves open. */
export class Joiner {
  /** What each node that was greeted has named. */
  private readonly named = new Map<string, Promise<Peer[] | undefined>>();
  private readonly pinnedAt: Peer[] = [];

  constructor(
    private readonly rpc: TapestryRpc,
    private readonly map: NeighbourMap,
    private readonly neighbourhood: Neighbourhood,
  ) {}

  /** Resolves to false if `via` could not lead this node to its place. */
  async join(via: Peer): Promise<boolean> {
    const surrogate = await this.findSurrogate(via);
    if (!surrogate) return false;
    const level = sharedSuffix(this.map.self.id, surrogate.id);
    await this.multicast([surrogate], level);
    for (let below = level - 1; below >= 0; below--) await this.fillLevel(below);
    await this.fillHoles([via, ...this.map.primaries().map(({ peer }) => peer)], new Set());
    for (const peer of this.pinnedAt) this.rpc.notify(peer, joined, undefined);
    return (await this.named.get(surrogate.id)) !== undefined;
  }

  /** The root of this node's id, which shares the longest suffix with it. */
  private async findSurrogate(via: Peer): Promise<Peer | undefined> {
    const reply = await this.neighbourhood.ask(via, trail, { key: this.map.self.id, level: 0 });
    return reply.kind === 'answer' ? reply.answer?.root : undefined;
  }

  /**
   * The acknowledged multicast, to every node that shares `level` digits with this one: each has a hole that this one
   * fills. An acknowledgement names the next nodes to tell, among them those that are joining too. Of two joiners,
   * the later to reach any one node therefore hears of the earlier.
   */
  private async multicast(peers: readonly Peer[], level: number): Promise<void> {
    const untold = peers.filter(({ id }) => !this.named.has(id) && sharedSuffix(this.map.self.id, id) >= level);
    await Promise.all(untold.map(async (peer) => this.multicast((await this.greetOnce(peer, 'join')) ?? [], level)));
  }

  /** Nodes near this one have near neighbours of their own, and share this level's entries with it. */
  private async fillLevel(level: number): Promise<void> {
    await this.approach(level);
    const isOfUse = (peer: Peer): boolean =>
      this.map.hasRoomFor(peer.id) || (sharedSuffix(this.map.self.id, peer.id) === level && this.map.mayPrefer(peer));
    const followed = new Set<string>();
    for (;;) {
      const nearest = this.map.nearestFrom(level).slice(0, searchWidth);
      const guides = nearest.map(({ peer }) => peer).filter(({ id }) => !followed.has(id));
      if (guides.length === 0) return;
      for (const { id } of guides) followed.add(id);
      for (const named of await Promise.all(guides.map((guide) => this.neighbourhood.greet(guide, 'map'))))
        await Promise.all((named ?? []).filter(isOfUse).map((peer) => this.greetOnce(peer, 'holes')));
    }
  }

  /** Each node that is timed costs a link. Where all are about as near, the best guide is found one node at a time. */
  private async approach(level: number): Promise<void> {
    const { self } = this.map;
    for (let guide = this.map.nearestFrom(level)[0]?.peer; guide; ) {
      const named = (await this.neighbourhood.greet(guide, 'map')) ?? [];
      const [next] = named
        .filter(({ id }) => !this.named.has(id) && sharedSuffix(self.id, id) >= level)
        .sort((a, b) => ringGap(self, a) - ringGap(self, b));
      if (!next || ringGap(self, next) >= ringGap(self, guide)) return;
      await this.greetOnce(next, 'holes');
      guide = this.map.nearestFrom(level)[0]?.peer.id === next.id ? next : undefined;
    }
  }

  /** A guide that was itself joining had holes of its own. So, last, all are asked for what is still missing. */
  private async fillHoles(peers: readonly Peer[], asked: Set<string>): Promise<void> {
    const ask = async (peer: Peer): Promise<void> => {
      if (asked.has(peer.id)) return;
      asked.add(peer.id);
      await this.fillHoles((await this.neighbourhood.greet(peer, 'holes')) ?? [], asked);
    };
    await Promise.all(peers.map(ask));
  }

  private greetOnce(peer: Peer, wanted: 'holes' | 'join'): Promise<Peer[] | undefined> {
    const earlier = this.named.get(peer.id);
    if (earlier) return earlier;
    const named = this.neighbourhood.greet(peer, wanted);
    this.named.set(peer.id, named);
    if (wanted === 'join') this.pinnedAt.push(peer);
    return named;
  }
}
