import { unanswered, WeftnetError } from '../../core/errors.ts';
import type { Storage } from '../../core/ports.ts';
import type { Periodic, Runtime } from '../../core/tasks.ts';
import type { LocalFolder } from '../../platform/local-folder.ts';
import type { Lifetime } from '../lifetime.ts';
import type { MeshNode } from '../mesh-node.ts';
import { NodeRecord } from '../node-record.ts';
import type { WeftnetNode } from '../types.ts';
import { StandIn } from './stand-in.ts';

/** How long a subfolder is kept for a worker that may only be restarting. */
const graceMs = 5000;
/** Workers that are started together get this long to take their own subfolders. */
const headStartMs = 1000;
const busyRoundMs = 200;
const quietRoundMs = 3000;

/**
 * Looks after the subfolders that have lost their worker, since their votes still count. It runs a stand-in for each:
 * at once if the mesh cannot serve without it, and otherwise after the grace. A worker that starts takes the subfolder
 * back. If none has by the end of the grace, the stand-in drains and the subfolder is removed.
 */
export class Caretaker {
  private readonly runtime: Runtime;
  private readonly rounds: Periodic;
  private readonly standIns = new Map<number, StandIn>();
  private readonly silentSince = new Map<number, number>();
  /** The subfolders that could not be run, and when to try each again. */
  private readonly retryAt = new Map<number, number>();
  private readonly startedAt: number;
  private busyUntil = Number.POSITIVE_INFINITY;
  private lastRound: Promise<void> | undefined;
  /** The worker's own, once it serves. */
  private node: MeshNode | undefined;

  constructor(
    lifetime: Lifetime,
    private readonly folder: LocalFolder,
    private readonly ownSlot: number,
    private readonly start: (slot: number, storage: Storage, signal: AbortSignal) => Promise<WeftnetNode>,
  ) {
    this.runtime = lifetime.runtime;
    const { clock, tasks } = this.runtime;
    this.startedAt = clock.now();
    const isBusy = (): boolean => this.standIns.size + this.silentSince.size > 0 || clock.now() < this.busyUntil;
    this.rounds = tasks.every(
      () => (isBusy() ? busyRoundMs : quietRoundMs),
      () => {
        this.lastRound = this.round().catch((error: unknown) => this.report(error));
        return this.lastRound;
      },
    );
    lifetime.hold(async () => {
      await Promise.allSettled([this.lastRound]);
      await Promise.all([...this.standIns.values()].map((standIn) => standIn.close()));
    });
  }

  /** From here on it learns from the mesh which siblings are gone. Trying their locks all the time would cost more. */
  adviseBy(node: MeshNode): void {
    const stir = (): void => {
      this.stayBusy();
      this.rounds.hurry();
    };
    this.node = node;
    node.chord.onChange(stir);
    stir();
  }

  private stayBusy(): void {
    if (this.node) this.busyUntil = this.runtime.clock.now() + quietRoundMs;
  }

  private async round(): Promise<void> {
    for (const [slot, standIn] of this.standIns) {
      if (standIn.state === 'failed') this.postpone(slot);
      if (standIn.state === 'failed' || !(await this.folder.isLent(slot))) await this.dismiss(slot);
    }
    const due = await this.dueSlots();
    const drained = [...this.standIns].flatMap(([slot, { state }]) => (state === 'drained' ? slot : []));
    const lock = due.length + drained.length > 0 && (await this.folder.tryLock());
    if (!lock) return;
    try {
      for (const slot of drained) {
        await this.dismiss(slot);
        await this.folder.remove(slot);
        this.runtime.logger.info({ slot }, 'Drained and removed a subfolder that had no worker');
      }
      for (const slot of await this.folder.slots()) if (due.includes(slot)) await this.adopt(slot);
    } finally {
      await lock.close();
    }
  }

  private async dueSlots(): Promise<number[]> {
    const silent = await this.silentSlots();
    const now = this.runtime.clock.now();
    for (const slot of this.silentSince.keys()) if (!silent.includes(slot)) this.silentSince.delete(slot);
    for (const slot of silent) if (!this.silentSince.has(slot)) this.silentSince.set(slot, now);
    const overdue = silent.filter((slot) => now - (this.silentSince.get(slot) as number) >= graceMs);
    return overdue.length < silent.length && (await this.isStuck()) ? silent : overdue;
  }

  private async silentSlots(): Promise<number[]> {
    const { node } = this;
    const all = await this.folder.addresses();
    const now = this.runtime.clock.now();
    const checks = all.map(async ({ slot, address }, at) => {
      if (slot === this.ownSlot || this.standIns.has(slot) || now < (this.retryAt.get(slot) ?? now)) return [];
      // A port that passed to a later worker says nothing about this one.
      const isOwn = address && all.findIndex((other) => other.address === address) === at;
      return isOwn && (await node?.rpc.meet(address).catch(unanswered)) ? [] : [slot];
    });
    return (await Promise.all(checks)).flat();
  }

  private async isStuck(): Promise<boolean> {
    if (!this.node) return this.runtime.clock.now() - this.startedAt >= headStartMs;
    return ((await this.node.status().catch(unanswered))?.unavailable ?? 0) > 0;
  }

  private async adopt(slot: number): Promise<void> {
    const { runtime } = this;
    if (runtime.tasks.stopped) return;
    let storage: Storage | undefined;
    try {
      storage = await this.folder.tryOpen(slot);
      if (!storage) {
        // Its worker is still starting, or still closing, in which case the next look must come soon.
        this.stayBusy();
        return void this.silentSince.delete(slot);
      }
      // One that is in no mesh yet would count toward `expect`, and could help to found a second.
      if (!this.node && !new NodeRecord(storage, runtime.random).fields.mesh) return this.postpone(slot);
      await this.folder.setLent(slot, true);
      const opened = storage;
      const drainAt = (this.silentSince.get(slot) as number) + graceMs;
      this.standIns.set(slot, new StandIn(runtime, (signal) => this.start(slot, opened, signal), drainAt));
      runtime.logger.info({ slot }, 'Standing in for a subfolder that has no worker');
    } catch (error) {
      this.postpone(slot);
      this.report(error);
    } finally {
      if (!this.standIns.has(slot)) await storage?.close();
    }
  }

  private async dismiss(slot: number): Promise<void> {
    await this.standIns.get(slot)?.close();
    this.standIns.delete(slot);
  }

  private postpone(slot: number): void {
    this.retryAt.set(slot, this.runtime.clock.now() + graceMs);
  }

  /** Trouble in another worker's subfolder must not stop this worker. */
  private report(err: unknown): void {
    if (!(err instanceof WeftnetError)) throw err;
    this.runtime.logger.warn({ err }, 'Could not look after a subfolder');
  }
}
