import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import { type Contact, Contacts } from './contacts.ts';
import { Focus } from './focus.ts';
import { Gossip, type Links } from './gossip.ts';
import { type Gauges, LoadMeter } from './load-meter.ts';
import { type Depot, Offers } from './offers.ts';
import { areSisters, loads, offset, type Profile, type Referral, unspecialized } from './profile.ts';
import { rejectionChance } from './rejection.ts';
import { mayHold } from './store-index.ts';
import { Tables } from './tables.ts';

const stepMs = 250;
const stepsPerRefresh = 4;
const unaskedAfterMs = 2000;
const namedAtRandom = 2;

export interface Surroundings extends Gauges {
  readonly zone: string | undefined;
  /** The nodes next to this one on the ring, which are its first neighbours. */
  ringNeighbours(): Peer[];
}

/** One node's part in specialization routing. It runs no timer until it is asked for something. */
export class Specialization {
  profile: Profile;
  readonly contacts: Contacts;
  readonly tables: Tables;
  /** Each gives where the keys lie that one of the node's stores holds. */
  readonly stores: (() => number[])[] = [];
  private offers: Offers | undefined;
  private readonly meter: LoadMeter;
  private readonly focus: Focus;
  private readonly gossip: Gossip;
  private isAwake = false;
  private steps = 0;
  private askedAt = Number.NEGATIVE_INFINITY;
  private arrangedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly runtime: Runtime,
    private readonly rpc: Links,
    private readonly surroundings: Surroundings,
  ) {
    this.profile = { ...unspecialized(rpc.self), zone: surroundings.zone, stamp: runtime.clock.wall() };
    this.contacts = new Contacts(runtime.clock);
    this.tables = new Tables(rpc.self.id);
    this.meter = new LoadMeter(surroundings);
    this.focus = new Focus(this.profile.peak);
    this.gossip = new Gossip(runtime, rpc, this.contacts, this.tables, this);
  }

  stored(): number[] {
    return this.stores.flatMap((points) => points());
  }

  /** Has a store's cached keys offered to their specialists, and takes the offers of others. */
  trade(depot: Depot): Offers {
    this.offers = new Offers(this.runtime.tasks, this.rpc, this.tables, depot, () => {
      this.count();
      return this.profile;
    });
    return this.offers;
  }

  /** Notes requests that the node must serve in any case. */
  count(requests = 1): void {
    if (!this.isAwake) {
      this.isAwake = true;
      this.meter.begin(this.runtime.clock.now());
      this.runtime.tasks.after(stepMs, () => this.step());
    }
    this.meter.offered += requests;
  }

  /** Notes a request for a copy that the node will serve in any case. */
  requested(point: number): void {
    this.count();
    this.focus.requested(point);
  }

  /** Notes a request for a copy, and decides whether to serve it. */
  admit(point: number, isStored: boolean, asker: Peer): boolean {
    this.requested(point);
    const { profile } = this;
    if (profile.load <= loads.light) return true;
    const other = this.contacts.find(asker.id)?.profile;
    const isFromSister = other !== undefined && areSisters(profile, other);
    if (this.runtime.random.fraction() >= rejectionChance(profile, { point, isStored, isFromSister })) return true;
    this.meter.refused++;
    return false;
  }

  /** The other nodes, those with most claim to the key first. */
  ranked(point: number): Contact[] {
    this.arrange();
    return this.tables.ranked(point);
  }

  /**
   * Who else could serve a key: the best placed to its left and to its right, a sister that has it, and some at random
   * from among the `width` that the asker already spreads over and the next in line.
   */
  referrals(point: number, width: number): Referral[] {
    const ranked = this.ranked(point);
    const named = new Set([
      ranked.find(({ profile }) => offset(point, profile.peak) < 0),
      ranked.find(({ profile }) => offset(point, profile.peak) >= 0),
      ranked.find(({ index }) => mayHold(index, point)),
    ]);
    const reach = Math.min(ranked.length, 2 * width);
    for (let left = namedAtRandom; left > 0; left--)
      named.add(ranked[Math.floor(this.runtime.random.fraction() * reach)]);
    return [...named].flatMap((contact) => contact?.referral ?? []);
  }

  private arrange(): void {
    const now = this.runtime.clock.now();
    if (now - this.arrangedAt < stepsPerRefresh * stepMs) return;
    this.arrangedAt = now;
    const linked = [...this.surroundings.ringNeighbours(), ...this.rpc.connected()];
    this.tables.consider(linked.map((peer) => this.contacts.hear(unspecialized(peer))));
    this.tables.arrange(this.focus.peak, now);
  }

  private step(): void {
    const { meter, focus, gossip, runtime } = this;
    const now = runtime.clock.now();
    if (meter.offered > 0) this.askedAt = now;
    const wasAsked = now - this.askedAt < unaskedAfterMs;
    meter.sample(now, stepMs);
    // A host that is busy with work of its own would otherwise keep the node talking with nothing to serve.
    const load = wasAsked ? meter.load : Math.min(meter.load, 0.7 * this.profile.load);
    focus.step(load, () => this.tables.neighbourhood.find((one) => one.load(now) > loads.busy)?.profile.peak);
    const { peak, range } = focus;
    this.isAwake = load > 0.01 || wasAsked || range < 1 || this.offers?.hasWork === true;
    if (!this.isAwake) meter.load = 0;
    const stamp = Math.max(this.profile.stamp + 1, runtime.clock.wall());
    this.profile = { ...this.profile, peak, range, load: this.isAwake ? load : 0, stamp };
    if (this.isAwake) runtime.tasks.after(stepMs, () => this.step());

    if (range < 1) gossip.announce(this.rpc.connected());
    else gossip.fallSilent();
    if (++this.steps % stepsPerRefresh !== 0) return;
    if (range < 1) {
      this.arrange();
      runtime.tasks.spawn(() => gossip.refresh());
    }
    this.offers?.step(this.profile);
  }
}
