import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Descriptor } from './descriptor.ts';
import { RangeTable } from './range-table.ts';

export interface Route {
  readonly descriptor: Descriptor;
  /** The voter to ask next: the leader, as far as is known. */
  target: Peer;
}

/** Places that share this many leading digits also share one question to the directory. */
const sharedDigits = 2;
/** A caller that has waited this long for the directory tries what it knows again. */
const patienceMs = 500;

/** The descriptors that a caller has seen, which make a warm operation one hop. */
export class Routes {
  private readonly table = new RangeTable<Route>();
  private readonly asking = new Map<string, Promise<void>>();
  private turn = 0;

  constructor(
    private readonly tasks: Tasks,
    private readonly askDirectory: (place: string) => Promise<Descriptor[]>,
  ) {}

  find(place: string): Route | undefined {
    return this.table.find(place);
  }

  learn(descriptors: readonly Descriptor[]): void {
    for (const descriptor of descriptors) {
      const { voters, leader } = descriptor;
      const target = voters.find((voter) => voter.id === leader) ?? voters[this.turn++ % voters.length];
      if (target) this.table.offer({ descriptor, target });
    }
  }

  /** Moves on to the next voter, unless another request already has. */
  passOver(route: Route, tried: Peer): void {
    const { voters } = route.descriptor;
    if (route.target === tried) route.target = voters[(voters.indexOf(tried) + 1) % voters.length] as Peer;
  }

  /** Resolves once the directory has answered, has failed to, or is slow. */
  refresh(place: string): Promise<void> {
    const key = place.slice(0, sharedDigits);
    let asked = this.asking.get(key);
    if (!asked) {
      asked = new Promise<void>((resolve) => {
        const timer = this.tasks.after(patienceMs, resolve);
        this.tasks.spawn(async () => {
          this.learn((await this.askDirectory(place).catch(unanswered)) ?? []);
          timer.cancel();
          resolve();
        });
      }).then(() => void this.asking.delete(key));
      this.asking.set(key, asked);
    }
    return asked;
  }
}
