import { messageOf } from '../../core/errors.ts';
import type { MeshClient } from '../../node/mesh-client.ts';
import type { ShardHost } from '../../shards/host.ts';
import { differingData } from '../check/at-rest.ts';
import { History } from '../check/history.ts';
import { type Coverage, coverageOf, unserved } from '../check/served.ts';
import { Cluster, type Member } from './cluster.ts';
import { type Conditions, drawConditions } from './conditions.ts';
import { Dice } from './dice.ts';
import { Inspector } from './inspector.ts';
import { Nemesis, type Strike } from './nemesis.ts';
import { Traffic } from './traffic.ts';
import { drawWorkloads } from './workloads/registry.ts';

export const faultsForMs = 20_000;
/** From the end of the faults until every shard serves, and until the mesh is as good as new. */
export const serveWithinMs = 10_000;
export const restWithinMs = 90_000;
const checkEveryMs = 100;
const longestPauseMs = 1000;
const recentChecks = 10;

export interface FaultReport {
  /** Each is `kind: detail`. */
  readonly violations: string[];
  readonly history: History;
  readonly timeline: Strike[];
  readonly counts: Record<string, number>;
  readonly servedAfterMs: number;
  readonly restedAfterMs: number;
}

/** Founds a mesh, works it while faults strike, lets it recover, and checks all of it. The seed decides everything. */
export function runFaults(seed: number): Promise<FaultReport> {
  return new FaultRun(seed).run();
}

class FaultRun {
  private readonly violations = new Map<string, string>();
  private readonly conditions: Conditions;
  private readonly cluster: Cluster;
  private readonly nemesis: Nemesis;
  private readonly history: History;
  private readonly traffic: Traffic;
  private readonly inspector: Inspector;
  private servedAfterMs = 0;
  private restedAfterMs = 0;

  constructor(seed: number) {
    const dice = new Dice(`faults ${seed}`);
    this.conditions = drawConditions(seed, dice);
    const handlers = {};
    const conditions = { ...this.conditions, handlers };
    this.cluster = new Cluster(conditions, {
      loaded: (host, member) => this.watch(host, member),
      serving: (node, { index }) => this.drive(`node ${index}`, node),
      violated: (what) => this.violated(what),
    });
    this.inspector = new Inspector(this.cluster, (what) => this.violated(what));
    this.nemesis = new Nemesis(this.cluster, dice);
    this.history = new History(() => this.cluster.mesh.world.now);
    const context = {
      history: this.history,
      dice: new Dice(`work ${seed}`),
      valueBytes: this.conditions.valueBytes,
      handlers,
      wereClocksTrue: (): boolean => !this.nemesis.timeline.some(({ fault }) => /clock|suspend/.test(fault)),
    };
    this.traffic = new Traffic(drawWorkloads(context.dice), context, (what) => this.violated(what), longestPauseMs);
  }

  async run(): Promise<FaultReport> {
    const { history } = this;
    await this.cluster.mesh
      .run(this.story(), 10 * restWithinMs)
      .catch((error: unknown) => this.violated(messageOf(error)));
    return {
      violations: [...this.violations.values(), ...this.traffic.check()],
      history,
      timeline: this.nemesis.timeline,
      counts: { ...history.outcomes, ...this.inspector.counts },
      servedAfterMs: this.servedAfterMs,
      restedAfterMs: this.restedAfterMs,
    };
  }

  private async story(): Promise<void> {
    const { cluster, conditions, traffic } = this;
    const { mesh } = cluster;
    const expect = conditions.nodes > 1 ? conditions.nodes : undefined;
    for (let left = conditions.nodes; left > 0; left--) cluster.add(expect);
    this.keepChecking();
    await this.within(serveWithinMs, 'no founding', () => this.inspector.notStarted());
    const machines = ['10.1.0.1', '10.1.0.2'].map((host) => mesh.world.machine(host));
    const clients = (await Promise.all(machines.map((machine) => mesh.client({}, machine)))) as MeshClient[];
    for (const [index, client] of clients.entries()) this.drive(`client ${index}`, client);

    await this.nemesis.run(faultsForMs, conditions.faultEveryMs, machines);
    this.servedAfterMs = await this.untilServed();
    void traffic.stop();
    const restedAfterMs = await this.within(restWithinMs - this.servedAfterMs, 'no rest', () =>
      this.inspector.unrest(),
    );
    this.restedAfterMs = this.servedAfterMs + restedAfterMs;
    const difference = await differingData(cluster.running);
    if (difference) this.violated(difference);
    const nodes = [...cluster.members].map(({ index, node }) => ({
      process: `node ${index}`,
      client: node as MeshClient,
    }));
    await traffic.finish([...nodes, ...clients.map((client, index) => ({ process: `client ${index}`, client }))]);
  }

  /**
   * A run with a hundred tiny shards may have one splitting or changing hands at every check while its traffic lasts.
   * If the time runs out so, each place must have been served in the last second.
   */
  private untilServed(): Promise<number> {
    const recent: Coverage[] = [];
    return this.within(serveWithinMs, 'no recovery', (isLast) => {
      const now = coverageOf(this.cluster.running);
      if (recent.push(now) > recentChecks) recent.shift();
      return isLast ? unserved(...recent) : unserved(now);
    });
  }

  private drive(process: string, client: MeshClient): void {
    this.inspector.callers.push(client);
    this.traffic.drive(process, client);
  }

  private watch(host: ShardHost, member: Member): void {
    this.inspector.watch(host);
    const { rpc } = host;
    const notify = rpc.notify.bind(rpc);
    rpc.notify = (to, notice, body) => {
      this.inspector.promises.sent(host.self, to, notice, body);
      this.nemesis.sent(member, notice);
      return notify(to, notice, body);
    };
  }

  private keepChecking(): void {
    this.inspector.check();
    this.cluster.mesh.world.clock.after(checkEveryMs, () => this.keepChecking());
  }

  /** Gives how long it took until nothing was wrong. */
  private async within(limitMs: number, kind: string, wrong: (isLast: boolean) => string | undefined): Promise<number> {
    const { world } = this.cluster.mesh;
    for (let waitedMs = 0; ; waitedMs += checkEveryMs) {
      const complaint = wrong(waitedMs >= limitMs);
      if (!complaint) return waitedMs;
      if (waitedMs >= limitMs) throw new Error(`${kind}: after ${waitedMs} ms, ${complaint}`);
      await world.sleep(checkEveryMs);
    }
  }

  /** Keeps the first of each kind, since one that lasts is seen at every check. */
  private violated(what: string): void {
    const [kind = ''] = what.split(':');
    if (!this.violations.has(kind))
      this.violations.set(kind, `${what} (at ${Math.round(this.cluster.mesh.world.now)} ms)`);
  }
}
