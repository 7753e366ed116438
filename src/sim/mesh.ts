import { defaultPort } from '../core/address.ts';
import { invariant } from '../core/errors.ts';
import { MemoryStorage } from '../core/memory-storage.ts';
import type { Logger } from '../core/ports.ts';
import { silentLogger } from '../core/tasks.ts';
import { openClientFiles } from '../node/client-files.ts';
import type { FileCode } from '../node/files.ts';
import type { MeshNode } from '../node/mesh-node.ts';
import type { ClientSettings, NodeSettings } from '../node/settings.ts';
import { startNode } from '../node/start.ts';
import { startClient } from '../node/start-client.ts';
import type { WeftnetClient } from '../node/types.ts';
import type { Tuning } from '../shards/tuning.ts';
import type { CrashOptions, Machine, PauseOptions } from './world/machine.ts';
import { World, type WorldOptions } from './world/world.ts';

export interface SimulateOptions extends WorldOptions {
  /** How many nodes found the mesh together. With 0, the first `add` founds it. */
  readonly nodes: number;
  readonly tuning?: Partial<Tuning>;
  readonly handlers?: NodeSettings['handlers'];
  /** Dealt out to the nodes in turn. */
  readonly zones?: readonly string[];
  /** A logger for each host. */
  readonly logger?: (host: string) => Logger;
}

/** Settings that differ from the mesh's own. A node keeps them across restarts. */
export interface AddOptions extends Partial<NodeSettings> {
  readonly memoryOnly?: boolean;
}

export interface RestartOptions {
  readonly wiped?: boolean;
  /** Moves the disk to another machine. */
  readonly newAddress?: boolean;
}

/** A node's index, in the order of adding, or anything with its id. */
export type NodeRef = number | { readonly id: string };
export type Duration = number | { readonly seconds?: number; readonly minutes?: number };

interface Seat {
  machine: Machine;
  readonly options: AddOptions;
  /** The latest to have started, running or not. */
  node?: MeshNode;
}

/** Founds a mesh of the shipped nodes in a simulated world. */
export async function simulate(options: SimulateOptions): Promise<SimulatedMesh> {
  const mesh = new SimulatedMesh(options);
  const expect = options.nodes > 1 ? options.nodes : undefined;
  await Promise.all(Array.from({ length: options.nodes }, () => mesh.add({ expect })));
  return mesh;
}

/** Its methods that wait let virtual time pass by themselves. A call on a node or a client needs `run` around it. */
export class SimulatedMesh {
  readonly world: World;
  private readonly seats: Seat[] = [];
  private hosts = 0;

  constructor(private readonly options: SimulateOptions) {
    this.world = new World(options);
  }

  /** How many nodes were ever added, running or not. */
  get size(): number {
    return this.seats.length;
  }

  node(ref: NodeRef): MeshNode {
    const { node } = this.seat(ref);
    invariant(node, 'the simulated node has started');
    return node;
  }

  /** For the faults that have no shorthand here. */
  machine(ref: NodeRef): Machine {
    return this.seat(ref).machine;
  }

  /** Its index is the `size` before the call. Unless told otherwise, it has every other node as a seed. */
  add(options?: AddOptions): Promise<MeshNode> {
    return this.run(this.launch(options));
  }

  /** As `add`, but lets no time pass: for a node that may never get to serve, or may crash first. */
  launch(options: AddOptions = {}): Promise<MeshNode> {
    const { zones } = this.options;
    const zone = zones?.[this.size % zones.length];
    const seat: Seat = { machine: this.newMachine(), options: { zone, ...options } };
    this.seats.push(seat);
    return this.start(seat);
  }

  crash(ref: NodeRef, options?: CrashOptions): void {
    this.machine(ref).crash(options);
  }

  /** Crashes the node if it still runs, and resolves once it serves again. */
  restart(ref: NodeRef, options?: RestartOptions): Promise<MeshNode> {
    return this.run(this.reboot(ref, options));
  }

  /** As `restart`, but lets no time pass: for a node that may never get to serve, or may crash again first. */
  reboot(ref: NodeRef, { wiped, newAddress }: RestartOptions = {}): Promise<MeshNode> {
    const seat = this.seat(ref);
    const old = seat.machine;
    old.crash();
    if (wiped) old.wipe();
    if (newAddress) {
      seat.machine = this.newMachine();
      old.copyDiskTo(seat.machine);
    }
    return this.start(seat);
  }

  pause(ref: NodeRef, options?: PauseOptions): void {
    this.machine(ref).pause(options);
  }

  resume(ref: NodeRef): void {
    this.machine(ref).resume();
  }

  /** Cuts these nodes off from all other nodes until `heal`. Clients still reach both sides. */
  isolate(...refs: NodeRef[]): void {
    const side = refs.map((ref) => this.machine(ref).host);
    const others = this.seats.map(({ machine }) => machine.host).filter((host) => !side.includes(host));
    this.world.partition(side, others);
  }

  heal(): void {
    this.world.heal();
  }

  /** A client on a machine of its own, with every node as a seed unless told otherwise. */
  client(settings: Partial<ClientSettings> = {}, machine = this.newMachine()): Promise<WeftnetClient> {
    const ports = machine.boot();
    // A real import would take real time, during which virtual time would run on.
    const loadFiles = async (): Promise<FileCode> => ({ open: openClientFiles, fileSystem: ports.fileSystem });
    return this.run(startClient({ ...this.commonSettings(machine), ...settings }, ports, loadFiles));
  }

  run<T>(work: PromiseLike<T> | (() => PromiseLike<T>), limitMs?: number): Promise<T> {
    return this.world.run(typeof work === 'function' ? work() : work, limitMs);
  }

  runFor(duration: Duration): Promise<void> {
    if (typeof duration === 'number') return this.world.runFor(duration);
    return this.world.runFor(((duration.minutes ?? 0) * 60 + (duration.seconds ?? 0)) * 1000);
  }

  private async start(seat: Seat): Promise<MeshNode> {
    const { machine } = seat;
    const { memoryOnly, ...overrides } = seat.options;
    const ports = machine.boot();
    // Nodes that are added in one breath must all be seated before the first asks for its seeds.
    await new Promise<void>((resolve) => ports.clock.soon(resolve));
    const settings: NodeSettings = {
      ...this.commonSettings(machine),
      listen: addressOf(machine),
      advertise: (bound) => bound,
      tuning: this.options.tuning,
      handlers: this.options.handlers,
      ...overrides,
    };
    seat.node = (await startNode(
      settings,
      memoryOnly ? { ...ports, storage: new MemoryStorage() } : ports,
    )) as MeshNode;
    return seat.node;
  }

  private commonSettings(machine: Machine): ClientSettings {
    return {
      seeds: () => this.seats.filter((seat) => seat.machine !== machine).map((seat) => addressOf(seat.machine)),
      logger: this.options.logger?.(machine.host) ?? silentLogger,
    };
  }

  private seat(ref: NodeRef): Seat {
    const seat = typeof ref === 'number' ? this.seats[ref] : this.seats.find(({ node }) => node?.id === ref.id);
    invariant(seat, 'the simulated node exists');
    return seat;
  }

  private newMachine(): Machine {
    const number = ++this.hosts;
    return this.world.machine(`10.${number >> 16}.${(number >> 8) & 255}.${number & 255}`);
  }
}

function addressOf(machine: Machine): string {
  return `${machine.host}:${defaultPort}`;
}
