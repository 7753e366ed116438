/** What a node can see of its own strain. */
export interface Gauges {
  /** The time that it has spent working, in all. */
  busyMs(): number;
  /** How full its queues are, such as that of bytes waiting for a slow link. 1 is too full. */
  backlog(): number;
}

/** An event loop that runs its timers this late is fully loaded. */
const tooLateMs = 100;
/** One stall must not count for more than a moment of heavy load. */
const highestSample = 2;
const smoothing = 0.3;

/** A node's smoothed load. It counts what was offered, since a node that refused everything would look idle. */
export class LoadMeter {
  load = 0;
  offered = 0;
  refused = 0;
  private sampledAt = 0;
  private busyMs = 0;

  constructor(private readonly gauges: Gauges) {}

  begin(now: number): void {
    this.sampledAt = now;
    this.busyMs = this.gauges.busyMs();
    this.offered = 0;
    this.refused = 0;
  }

  /** Called by a timer that was set for `periodMs` after the last sample. */
  sample(now: number, periodMs: number): void {
    const { gauges, offered, refused } = this;
    const elapsedMs = Math.max(periodMs, now - this.sampledAt);
    const utilization = (gauges.busyMs() - this.busyMs) / elapsedMs;
    const ifAllAccepted = (utilization * (offered + 1)) / (offered - refused + 1);
    const strain = Math.max(ifAllAccepted, (elapsedMs - periodMs) / tooLateMs, gauges.backlog());
    this.load += smoothing * (Math.min(highestSample, strain) - this.load);
    this.begin(now);
  }
}
