import type { Clock, Timer } from '../../core/ports.ts';
import type { Crystal } from './crystal.ts';
import type { Scheduler } from './scheduler.ts';

interface Pause {
  readonly timers: (() => void)[];
  readonly io: (() => void)[];
  /** The monotonic time, if it stands still. */
  readonly frozenAt: number | undefined;
}

const roundingMs = 1e-6;

/** One run of a process, and its clock. All of its code is entered through here, so that it can be paused or ended. */
export class Life implements Clock {
  alive = true;
  private pausing: Pause | undefined;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly crystal: Crystal,
    private originMs: number,
  ) {}

  get paused(): boolean {
    return this.pausing !== undefined;
  }

  now(): number {
    return this.pausing?.frozenAt ?? this.originMs + this.crystal.elapsedMs();
  }

  wall(): number {
    return this.crystal.wall();
  }

  after(delayMs: number, run: () => void): Timer {
    // As in Node, no timer is shorter than a millisecond, so a loop of timers cannot hold time still.
    const dueAt = this.now() + Math.max(1, delayMs);
    let cancelled = false;
    let event: Timer;
    const arm = (): void => {
      event = this.scheduler.after((dueAt - this.now()) / this.crystal.rate, fire);
    };
    const fire = (): void => {
      if (cancelled || !this.alive) return;
      if (this.pausing) this.pausing.timers.push(fire);
      else if (this.now() < dueAt - roundingMs) arm();
      else run();
    };
    arm();
    return {
      cancel: () => {
        cancelled = true;
        event.cancel();
      },
    };
  }

  soon(run: () => void): void {
    this.io(0, run);
  }

  /** Runs the completion of some I/O, after a delay in the world's time. */
  io(delayMs: number, run: () => void): void {
    if (this.alive) this.scheduler.after(delayMs, () => this.enter(run));
  }

  enter(run: () => void): void {
    if (this.pausing) this.pausing.io.push(() => this.enter(run));
    else if (this.alive) run();
  }

  pause(suspend: boolean): void {
    if (this.alive) this.pausing ??= { timers: [], io: [], frozenAt: suspend ? this.now() : undefined };
  }

  resume(timersFirst: boolean): void {
    if (!this.pausing) return;
    const { timers, io, frozenAt } = this.pausing;
    this.pausing = undefined;
    if (frozenAt !== undefined) this.originMs = frozenAt - this.crystal.elapsedMs();
    for (const run of timersFirst ? timers.concat(io) : io.concat(timers)) this.scheduler.after(0, run);
  }

  end(): void {
    this.alive = false;
    this.pausing = undefined;
  }
}
