import type { Peer } from '../../../core/ids.ts';
import { World } from '../../world/world.ts';
import { SimulatedRing } from '../chord/ring.ts';
import { latencyOf, type RoundTrips } from '../round-trips.ts';
import { type OverlayNode, SimulatedTapestry } from './overlay.ts';

export type Settings = { rtt: RoundTrips; nodes: number; objects: number; copies: number };

interface Published {
  readonly key: string;
  readonly holders: OverlayNode[];
}

const settleMs = 30_000;
const locatesPerObject = 10;
const keysRoutedFromEveryNode = 20;
const failedShare = 0.2;
const checkedAfterSeconds = [0, 10, 20, 30];

/** The same mesh, objects and readers for each measurement. */
export class Trial {
  private readonly overlay: SimulatedTapestry;
  private readonly objects: Published[] = [];
  private readonly oneWayMs: (from: Peer, to: Peer) => number;

  constructor(private readonly settings: Settings & { seed: number }) {
    const latencyMs = latencyOf(settings.rtt);
    this.overlay = new SimulatedTapestry(new World({ seed: settings.seed, latencyMs }));
    this.oneWayMs = (from, to) => (from.address === to.address ? 0 : latencyMs(from.address, to.address));
  }

  async build(): Promise<void> {
    const { overlay, settings } = this;
    const { world } = overlay;
    await overlay.growTo(settings.nodes);
    await world.runFor(settleMs);
    for (let made = 0; made < settings.objects; made++) {
      const holders = new Set<OverlayNode>();
      while (holders.size < Math.min(settings.copies, settings.nodes - 1)) holders.add(overlay.anyMember());
      this.objects.push({ key: world.random.hex(32), holders: [...holders] });
    }
    await world.run(
      Promise.all(this.objects.flatMap(({ key, holders }) => holders.map((at) => overlay.publish(at, key)))),
    );
    await world.runFor(1000);
  }

  /** How many keys are not routed to one and the same root from every node. */
  async splitRoots(): Promise<number> {
    const keys = Array.from({ length: keysRoutedFromEveryNode }, () => this.overlay.world.random.hex(32));
    const roots = await this.overlay.world.run(Promise.all(keys.map((key) => this.overlay.rootsOf(key))));
    return roots.filter((found) => found.size !== 1 || found.has(undefined)).length;
  }

  async stretches(): Promise<{ stretches: number[]; hops: number[]; missed: number }> {
    const result = { stretches: [] as number[], hops: [] as number[], missed: 0 };
    const measure = async ({ key, holders }: Published): Promise<void> => {
      for (let done = 0; done < locatesPerObject; ) {
        const origin = this.overlay.anyMember();
        if (holders.includes(origin)) continue;
        done++;
        const { hops, location } = await this.overlay.locate(origin, key);
        if (location.kind !== 'found') result.missed++;
        result.hops.push(hops.length);
        result.stretches.push(this.stretchOf(hops, origin, holders));
      }
    };
    await this.overlay.world.run(Promise.all(this.objects.map(measure)));
    return result;
  }

  /** The pointer lies only at the key's Chord successor, which is given the best case: it knows its nearest holder. */
  async baselineStretches(): Promise<number[]> {
    const { seed, rtt, nodes } = this.settings;
    const ring = new SimulatedRing(new World({ seed, latencyMs: latencyOf(rtt) }), {});
    await ring.growTo(nodes);
    await ring.world.runFor(settleMs);
    const traces = await ring.lookUpMany(this.objects.length * locatesPerObject);
    return traces.flatMap(({ origin, position, hops }, at) => {
      const { holders } = this.objects[at % this.objects.length] as Published;
      if (holders.some(({ address }) => address === origin.address)) return [];
      const root = ring.successor(position);
      const [nearest] = holders.toSorted((a, b) => this.oneWayMs(root, a) - this.oneWayMs(root, b));
      return this.stretchOf([...hops, [root, nearest as Peer]], origin, holders);
    });
  }

  /** Each check starts on time, whether or not the one before it has ended. */
  async recovery(): Promise<{ seconds: number; missed: number }[]> {
    const { overlay } = this;
    const { world } = overlay;
    for (let left = Math.floor(failedShare * overlay.members.length); left > 0; left--)
      overlay.fail(overlay.anyMember());
    const living = this.objects.filter(({ holders }) => holders.some((holder) => overlay.members.includes(holder)));
    const check = async (seconds: number): Promise<{ seconds: number; missed: number }> => {
      await world.sleep(seconds * 1000);
      const traces = await Promise.all(living.map(({ key }) => overlay.locate(overlay.anyMember(), key)));
      return { seconds, missed: traces.filter(({ location }) => location.kind !== 'found').length };
    };
    return world.run(Promise.all(checkedAfterSeconds.map(check)));
  }

  private stretchOf(hops: readonly (readonly [Peer, Peer])[], origin: Peer, holders: readonly Peer[]): number {
    const routeMs = hops.reduce((sum, [from, to]) => sum + this.oneWayMs(from, to), 0);
    return routeMs / Math.min(...holders.map((holder) => this.oneWayMs(origin, holder)));
  }
}
