import type { Clock } from '../../core/ports.ts';
import { Crystal } from './crystal.ts';
import { Life } from './life.ts';
import { Machine } from './machine.ts';
import { type Latency, Network } from './network.ts';
import { SeededRandom } from './random.ts';
import { Scheduler } from './scheduler.ts';

export interface WorldOptions {
  readonly seed: number;
  /** One-way. Default 1. */
  readonly latencyMs?: number | Latency;
  /** Each write is delayed by up to this much more. Default 0. */
  readonly jitterMs?: number;
}

/** Periodic tasks never run out of events, so a promise that hangs needs some limit to show it. */
const defaultLimitMs = 3_600_000;

/** Machines, the network between them, and virtual time. The same seed and the same calls give the same history. */
export class World {
  /** For whoever drives the simulation. */
  readonly random: SeededRandom;
  /** Free of faults. Its `now` is the world's. */
  readonly clock: Clock;
  readonly network: Network;
  private readonly scheduler = new Scheduler();
  private readonly machines = new Map<string, Machine>();

  constructor(private readonly options: WorldOptions) {
    const { seed, latencyMs = 1, jitterMs = 0 } = options;
    this.random = new SeededRandom(seed);
    this.clock = new Life(this.scheduler, new Crystal(this.scheduler), 0);
    const latency = typeof latencyMs === 'number' ? (): number => latencyMs : latencyMs;
    this.network = new Network(this.scheduler, this.random.fork(), latency);
    this.network.jitterMs = jitterMs;
  }

  /** Virtual milliseconds since the world began. */
  get now(): number {
    return this.scheduler.now;
  }

  /** How many events have run. */
  get events(): number {
    return this.scheduler.events;
  }

  /** The machine with this host, made on first use. */
  machine(host: string): Machine {
    let machine = this.machines.get(host);
    if (!machine) {
      machine = new Machine(host, this.network, new SeededRandom(`${this.options.seed} ${host}`));
      this.machines.set(host, machine);
      this.network.stations.set(host, machine);
    }
    return machine;
  }

  /** Lets time pass until the promise settles. Throws if the limit comes first, or nothing is left to happen. */
  run<T>(promise: PromiseLike<T>, limitMs = defaultLimitMs): Promise<T> {
    return this.scheduler.run(promise, limitMs);
  }

  /** For code that is itself being run. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.clock.after(ms, resolve));
  }

  runFor(ms: number): Promise<void> {
    return this.run(new Promise<void>((resolve) => this.scheduler.after(ms, resolve)), Number.POSITIVE_INFINITY);
  }

  /** Holds back bytes in this one direction until `heal`, and lets no new connection form between the two. */
  block(fromHost: string, toHost: string): void {
    this.network.block(fromHost, toHost);
  }

  /** Blocks both directions between each host of one side and each of the other. */
  partition(side: readonly string[], otherSide: readonly string[]): void {
    for (const host of side) {
      for (const other of otherSide) {
        this.block(host, other);
        this.block(other, host);
      }
    }
  }

  /** Opens one path, or every path if no hosts are given, and delivers what was held back. */
  heal(fromHost?: string, toHost?: string): void {
    this.network.heal(fromHost, toHost);
  }
}
