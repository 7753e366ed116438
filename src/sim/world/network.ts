import type { SeededRandom } from './random.ts';
import type { Scheduler } from './scheduler.ts';
import type { SimTransport } from './transport.ts';

/** One-way, in milliseconds. */
export type Latency = (fromHost: string, toHost: string) => number;

export interface Traffic {
  writes: number;
  bytes: number;
}

/** A machine, as the network sees it. */
export interface Station {
  readonly host: string;
  readonly secret: string;
  readonly sent: Traffic;
  /** That of the latest process, dead or alive; none while the machine is off. */
  readonly transport: SimTransport | undefined;
}

/** The paths between machines. */
export class Network {
  readonly stations = new Map<string, Station>();
  /** The hosts that each name resolves to. A machine's own host needs no entry. */
  readonly names = new Map<string, readonly string[]>();
  /** Each write is delayed by up to this much more. */
  jitterMs = 0;
  /** How often a write arrives cut in two. */
  cutChance = 0.05;
  /** By sender, then receiver: what waits for each blocked path to open. */
  private readonly blocked = new Map<string, Map<string, (() => void)[]>>();

  constructor(
    readonly scheduler: Scheduler,
    readonly random: SeededRandom,
    public latency: Latency,
  ) {}

  delayMs(from: string, to: string): number {
    return this.latency(from, to) + (this.jitterMs > 0 ? this.jitterMs * this.random.fraction() : 0);
  }

  isBlocked(from: string, to: string): boolean {
    return this.blocked.size > 0 && this.blocked.get(from)?.has(to) === true;
  }

  whenHealed(from: string, to: string, run: () => void): void {
    this.blocked.get(from)?.get(to)?.push(run);
  }

  block(from: string, to: string): void {
    const paths = this.blocked.get(from) ?? new Map();
    if (!paths.has(to)) this.blocked.set(from, paths.set(to, []));
  }

  /** A host that is left out stands for every host. */
  heal(from?: string, to?: string): void {
    for (const [sender, paths] of this.blocked) {
      if ((from ?? sender) !== sender) continue;
      for (const [receiver, waiting] of paths) {
        if ((to ?? receiver) !== receiver) continue;
        paths.delete(receiver);
        for (const run of waiting) this.scheduler.after(this.delayMs(sender, receiver), run);
      }
      if (paths.size === 0) this.blocked.delete(sender);
    }
  }
}
