import { Deadline } from '../../../core/deadline.ts';
import { digitsOf, type Peer, ringSize } from '../../../core/ids.ts';
import { Contacts } from '../../../overlays/specialization/contacts.ts';
import { pointOf } from '../../../overlays/specialization/profile.ts';
import { Specialization } from '../../../overlays/specialization/specialization.ts';
import { Borrowed } from '../../../records/copies/borrowed.ts';
import { Crowds } from '../../../records/copies/crowds.ts';
import { askToBorrow, HotReads, type LeaderReads } from '../../../records/copies/hot-reads.ts';
import type { Found, Lent } from '../../../records/copies/protocol.ts';
import { Referred } from '../../../records/copies/referred.ts';
import { Specialist } from '../../../records/copies/specialist.ts';
import { getMethod } from '../../../records/protocol.ts';
import { keyOf } from '../../../shards/disk/volume.ts';
import { defaultTuning } from '../../../shards/tuning.ts';
import { World } from '../../world/world.ts';
import { bootHost } from '../host.ts';
import { Origin, table } from './origin.ts';
import { randomHolders, randomReader, serveLru } from './random-copies.ts';
import { Station } from './station.ts';

/** `own` is `on` with the readers' own copies, as the product runs. */
export type Mode = 'off' | 'random' | 'on' | 'own';

export interface ModelSettings {
  readonly seed: number;
  readonly nodes: number;
  readonly readers: number;
  /** Records a second that a node can send. */
  readonly capacity: number;
  /** Keys that a node can hold copies of. */
  readonly cacheKeys: number;
  /** Whether every fifth node is ten times slower. */
  readonly hasSlowNodes: boolean;
}

const ringNeighbours = 16;

/** Nodes of limited capacity that each lead an equal arc, and readers that know who leads what. */
export class Model {
  readonly world: World;
  readonly nodes: { station: Station; overlay: Specialization; origin: Origin }[] = [];
  readonly readers: ((place: string) => Promise<Found>)[] = [];
  private readonly stations = new Map<string, Station>();
  private readonly randomHolder: (place: string) => Peer;

  constructor(
    private readonly settings: ModelSettings,
    private readonly mode: Mode,
  ) {
    this.world = new World({ seed: settings.seed });
    this.randomHolder = randomHolders(this.world, () => this.nodes.map(({ station }) => station.self));
    for (let index = 0; index < settings.nodes; index++) this.addNode(index);
    for (let index = 0; index < settings.readers; index++) this.addReader(settings.nodes + index);
  }

  leaderOf(place: string): Model['nodes'][number] {
    return this.nodes[Math.floor(pointOf(place) * this.nodes.length)] as Model['nodes'][number];
  }

  private peer(index: number): Peer {
    return (this.nodes.at(index % this.nodes.length) as Model['nodes'][number]).station.self;
  }

  private leaderReads(station: Station): LeaderReads {
    return {
      read: (method, body, _, finish) =>
        station.call(this.leaderOf(body.place).station.self, method, body).then((answer) => finish(answer as never)),
    };
  }

  private addNode(index: number): void {
    const { nodes, capacity, cacheKeys, hasSlowNodes } = this.settings;
    const { runtime, self } = bootHost(this.world, index, digitsOf(Math.floor(((index + 0.5) / nodes) * ringSize)));
    const slowness = hasSlowNodes && index % 5 === 0 ? 10 : 1;
    const station = new Station(this.world, this.stations, self, (slowness * 1000) / capacity);
    // Its predecessor, its successors and its fingers.
    const fingers = Array.from({ length: Math.ceil(Math.log2(nodes)) }, (_, power) => 2 ** power);
    const steps = [-1, ...Array.from({ length: ringNeighbours }, (_, step) => step + 1), ...fingers];
    const overlay = new Specialization(runtime, station, {
      zone: undefined,
      busyMs: () => station.busyMs(),
      backlog: () => station.backlog(),
      ringNeighbours: () => steps.map((step) => this.peer(index + step)),
    });
    const crowds = new Crowds(runtime.clock, station, overlay, defaultTuning.referAtLoad);
    const borrowed = new Borrowed(runtime, station);
    const router = this.leaderReads(station);
    const borrow = (place: string): Promise<Lent> => askToBorrow(router, table, place);
    if (this.mode === 'random') serveLru(runtime, station, borrowed, cacheKeys, borrow);
    else new Specialist(runtime, station, overlay, borrowed, ({ place }) => borrow(place), cacheKeys);
    this.nodes.push({
      station,
      overlay,
      origin: new Origin(runtime, station, overlay, this.mode === 'off' ? undefined : crowds),
    });
  }

  private addReader(index: number): void {
    const { runtime, self } = bootHost(this.world, index);
    const station = new Station(this.world, this.stations, self, 0);
    const router = this.leaderReads(station);
    const same = <T>(value: T): T => value;
    const askLeader = (place: string): Promise<Found> =>
      router.read(getMethod, { shard: 0, place, table, fence: undefined }, undefined, same);
    const referred = new Referred(runtime, station, new Contacts(runtime.clock));
    if (this.mode === 'random') {
      this.readers.push(randomReader(station, this.randomHolder, askLeader));
    } else if (this.mode === 'own') {
      const reads = new HotReads(runtime, new Borrowed(runtime, station), referred, same);
      const shelf = { name: table, copies: new Map(), placeOf: same };
      this.readers.push((place) => reads.get(router, shelf, place, undefined, same));
    } else {
      this.readers.push((place) => {
        const lead = referred.find(keyOf(table, place), runtime.clock.now());
        if (!lead) return askLeader(place);
        return referred
          .read(lead, new Deadline(runtime, undefined))
          .then((found) => (found ? found.record : askLeader(place)));
      });
    }
  }
}
