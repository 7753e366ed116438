import { SortedTable } from '../../core/memory-storage.ts';
import type { NodePorts } from '../../node/settings.ts';
import { Crystal } from './crystal.ts';
import { Disk, DiskStorage } from './disk.ts';
import { Life } from './life.ts';
import type { Network, Station, Traffic } from './network.ts';
import type { SeededRandom } from './random.ts';
import { SimTransport } from './transport.ts';

export interface CrashOptions {
  /** Peers hear nothing until the machine boots again. Otherwise only the process dies, and they see a reset. */
  readonly powerCut?: boolean;
}

export interface PauseOptions {
  /** The monotonic clock stands still too, as in a suspended machine. */
  readonly suspend?: boolean;
}

/** A host with a disk, which runs one process at a time. It is off until it first boots. */
export class Machine implements Station {
  /** A connection between machines with different secrets is `UNAUTHORIZED`. */
  secret = '';
  readonly sent: Traffic = { writes: 0, bytes: 0 };
  readonly disk = new Disk();
  private readonly crystal: Crystal;
  private process: { life: Life; transport: SimTransport; storage: DiskStorage } | undefined;
  private powered = false;

  constructor(
    readonly host: string,
    private readonly network: Network,
    private readonly random: SeededRandom,
  ) {
    this.crystal = new Crystal(network.scheduler);
  }

  get transport(): SimTransport | undefined {
    return this.powered ? this.process?.transport : undefined;
  }

  get running(): boolean {
    return this.process?.life.alive ?? false;
  }

  get paused(): boolean {
    return this.process?.life.paused ?? false;
  }

  /** Starts a process, and ends the one before it if that still runs. */
  boot(): NodePorts {
    this.powered = true;
    this.crash();
    const life = new Life(this.network.scheduler, this.crystal, this.random.below(1e6) - this.crystal.elapsedMs());
    const transport = new SimTransport(this.network, this, life);
    const storage = new DiskStorage(this.disk, life, this.random);
    this.process = { life, transport, storage };
    return { clock: life, random: this.random.fork(), transport, storage, fileSystem: this.disk.files.mount(life) };
  }

  /** No timer or I/O of the process completes from here on, so promises that wait for them never settle. */
  crash({ powerCut = false }: CrashOptions = {}): void {
    if (powerCut) {
      this.powered = false;
      this.disk.files.loseUnsynced();
    }
    if (!this.process) return;
    this.process.life.end();
    this.process.storage.interrupt();
    for (const connection of this.process.transport.connections) {
      if (this.powered) connection.hangUp();
      else connection.sever();
    }
  }

  /** Ends the process and empties the disk. */
  wipe(): void {
    this.replaceDisk(new SortedTable());
    this.disk.files.files.clear();
  }

  /** Ends the other machine's process, and gives it what this disk holds now. */
  copyDiskTo(other: Machine): void {
    other.replaceDisk(this.disk.table.clone());
    this.disk.files.copyTo(other.disk.files);
  }

  pause({ suspend = false }: PauseOptions = {}): void {
    this.process?.life.pause(suspend);
  }

  /** The seed decides whether overdue timers or waiting data come first. */
  resume(): void {
    this.process?.life.resume(this.random.chance(0.5));
  }

  /** Resets every connection, or those with one host. */
  dropConnections(host?: string): void {
    for (const connection of this.transport?.connections ?? []) {
      if (host === undefined || connection.remoteHost === host) connection.reset();
    }
  }

  jumpWallClock(byMs: number): void {
    this.crystal.wallOffsetMs += byMs;
  }

  /** At 1.01 both clocks gain a hundredth. A timer that is already set may fire late, and never early. */
  setClockRate(rate: number): void {
    this.crystal.setRate(rate);
  }

  private replaceDisk(table: SortedTable): void {
    this.crash();
    this.disk.table = table;
  }
}
