import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Descriptor } from './descriptor.ts';
import { RangeTable } from './range-table.ts';

export interface Route {
  readonly descriptor: Descriptor;
  /** The voter to ask next: the leader, as far as is known. */
  target: Peer;
  /** How often the target has changed. */
  passes: number;
}

/** How the descriptors of one space, or of one shard, are found. */
export interface RouteSource {
  accepts(descriptor: Descriptor): boolean;
  /** `near` are the descriptors known on each side. */
  ask(place: string, near: Descriptor[]): Promise<Descriptor[]>;
}

/** A collection may have far more buckets than are worth remembering. */
const maxRoutes = 16_384;
/** A caller that has waited this long for the directory tries what it knows again. */
const patienceMs = 500;

const regionOf = (place: string): string => place.slice(0, 2);

/** The descriptors that a caller has seen, which make a warm operation one hop. */
export class Routes {
  private readonly table = new RangeTable<Route>();
  private readonly asking = new Map<string, Promise<void>>();
  /** Regions whose last question brought nothing. They ask apart, so that they hold up no others. */
  private readonly barren = new Set<string>();
  private turn = 0;

  constructor(
    private readonly tasks: Tasks,
    private readonly source: RouteSource,
  ) {}

  find(place: string): Route | undefined {
    return this.table.find(place);
  }

  /** Whether any of them was of use here. */
  learn(descriptors: readonly Descriptor[]): boolean {
    const accepted = descriptors.filter((descriptor) => this.source.accepts(descriptor));
    if (this.table.all.length > maxRoutes) this.table.retain(() => this.turn++ % 2 === 0);
    for (const descriptor of accepted) {
      const { voters, leader } = descriptor;
      const target = voters.find((voter) => voter.id === leader) ?? voters[this.turn++ % voters.length];
      if (target) this.table.offer({ descriptor, target, passes: 0 });
    }
    return accepted.length > 0;
  }

  /** Moves on to the next voter, unless another request already has. */
  passOver(route: Route, tried: Peer, place: string): void {
    const { voters } = route.descriptor;
    if (route.target !== tried) return;
    route.target = voters[(voters.indexOf(tried) + 1) % voters.length] as Peer;
    // All may have gone for good, and a brief request ends before it has tried enough of them to ask for itself.
    if (++route.passes % voters.length === 0) void this.refresh(place);
  }

  /** Resolves once the directory has answered, has failed to, or is slow. */
  refresh(place: string): Promise<void> {
    const near = this.table.around(place).map(({ descriptor }) => descriptor);
    const group = this.groupOf(place, near);
    let asked = this.asking.get(group);
    if (!asked) {
      asked = new Promise<void>((resolve) => {
        const timer = this.tasks.after(patienceMs, resolve);
        this.tasks.spawn(async () => {
          this.learn((await this.source.ask(place, near).catch(unanswered)) ?? []);
          timer.cancel();
          resolve();
        });
      }).then(() => {
        this.asking.delete(group);
        if (this.find(place)) this.barren.delete(regionOf(place));
        else this.barren.add(regionOf(place));
      });
      this.asking.set(group, asked);
    }
    return asked;
  }

  /**
   * Places share a question if they lie in one known shard, or in one unknown stretch. Each answer divides its stretch,
   * so a cold caller asks ever more at once, but only as fast as it is answered.
   */
  private groupOf(place: string, near: readonly Descriptor[]): string {
    const below = near.find(({ start }) => start <= place);
    if (below && below.end > place) return `in ${below.shard}`;
    return `after ${below?.shard} ${this.barren.has(regionOf(place)) ? regionOf(place) : ''}`;
  }
}
