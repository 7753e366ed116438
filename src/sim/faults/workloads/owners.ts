import type { WaitOptions } from '../../../core/wait-options.ts';
import { MeshNode } from '../../../node/mesh-node.ts';
import type { Call } from '../../../node/types.ts';
import type { OwnerLookup, Tenancy } from '../../../ownership/types.ts';
import { checkCalls, checkOwners, type Life, type Sighting, type Spell } from '../../check/owners.ts';
import { type Caller, comesTrue, type Workload, type WorkloadContext } from './workload.ts';

const name = 'owners';
const keys = ['room/0', 'room/1', 'room/2', 'room/3'];
/** A process whose pulse skips a beat was paused. */
const pulseMs = 50;

/** Every node keeps a job for each key and listens to its ownership, while callers look the keys up and call them. */
class Owners implements Workload {
  private readonly lives = new WeakMap<MeshNode, Life>();
  private readonly sightings: Sighting[] = [];
  private readonly spells: Spell[] = [];
  private readonly runs = new Map<number, Sighting[]>();
  private readonly complaints: string[] = [];
  private calls = 0;

  constructor(private readonly context: WorkloadContext) {
    context.handlers.visit = (call: Call, number: number) => this.visit(call, number);
  }

  step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    if (caller.client instanceof MeshNode) this.lifeOf(caller.client);
    const wait = { timeoutMs: dice.scale(200, 10_000) };
    return dice.chance(0.3) ? this.lookup(caller, dice.pick(keys), wait) : this.call(caller, dice.pick(keys), wait);
  }

  async finish(caller: Caller): Promise<void> {
    const { client } = caller;
    if (client instanceof MeshNode) this.lifeOf(client);
    // The last fault's reset may still be on its way, and a call that meets one is rightly in doubt. A lookup finds out.
    await Promise.all(keys.map((key) => this.lookup(caller, key, {}).then(() => this.call(caller, key, {}))));
    const since = this.context.history.now();
    const isRunning = (key: string): boolean =>
      this.spells.some((one) => one.key === key && one.told === 'job' && !one.lostAt && one.life.seenAt >= since);
    if (client instanceof MeshNode && !(await comesTrue(caller, () => keys.every(isRunning)))) {
      this.complaints.push(`idle job: no node runs that of ${keys.find((key) => !isRunning(key))}`);
    }
  }

  check(): string[] {
    const calls = this.context.history.of(name, 'call');
    return [...this.complaints, ...checkCalls(calls, this.runs), ...checkOwners(this.sightings, this.spells)];
  }

  async tidy(): Promise<void> {}

  private async lookup({ process, client }: Caller, key: string, wait: WaitOptions): Promise<void> {
    const asked = { process, store: name, operation: 'lookup', key };
    const { result, call, return: to } = await this.context.history.record(asked, () => client.lookup(key, wait));
    const found = result as OwnerLookup | undefined;
    if (found) this.sightings.push({ key, fence: found.fence, id: found.owner.id, from: call, to: to as number });
  }

  private async call({ process, client }: Caller, key: string, wait: WaitOptions): Promise<void> {
    const value = ++this.calls;
    const asked = { process, store: name, operation: 'call', key, value };
    await this.context.history.record(asked, () => client.call(key, 'visit', value, wait));
  }

  private visit(call: Call, number: number): number | Promise<number> {
    const { key, fence, lost } = call;
    const { dice } = this.context;
    const node = call.node as MeshNode;
    const run = this.sighting(node, key, fence);
    this.sightings.push(run);
    this.runs.set(number, [...(this.runs.get(number) ?? []), run]);
    if (lost.aborted) this.complaints.push(`call on a lost key: ${JSON.stringify(run)}`);
    if (!this.held(node, 'handler', key, fence)) this.follow(node, 'handler', key, call);
    if (dice.chance(0.5)) return fence;
    return new Promise((resolve) => node.runtime.tasks.after(dice.scale(1, 1000), () => resolve(fence)));
  }

  /** Sets a node to work when it is first met. */
  private lifeOf(node: MeshNode): Life {
    const known = this.lives.get(node);
    if (known) return known;
    const life: Life = { seenAt: this.context.history.now(), resumedAt: [] };
    this.lives.set(node, life);
    node.runtime.tasks.every(pulseMs, () => this.pulse(life));
    for (const key of keys) node.own(key, (tenancy) => this.follow(node, 'job', key, tenancy));
    node.on('ownership', ({ type, fence, includes }) => {
      for (const key of keys.filter(includes)) {
        const spell =
          type === 'gained' ? void this.begin(node, 'listener', key, fence) : this.held(node, 'listener', key, fence);
        if (spell) spell.lostAt = this.pulse(life);
      }
    });
    return life;
  }

  private pulse(life: Life): number {
    const now = this.context.history.now();
    if (now - life.seenAt > 2 * pulseMs) life.resumedAt.push(now);
    life.seenAt = now;
    return now;
  }

  private sighting({ id }: MeshNode, key: string, fence: number): Sighting {
    const now = this.context.history.now();
    return { key, fence, id, from: now, to: now };
  }

  private begin(node: MeshNode, told: Spell['told'], key: string, fence: number): Spell {
    const spell = { ...this.sighting(node, key, fence), told, life: this.lifeOf(node) };
    this.spells.push(spell);
    return spell;
  }

  private follow(node: MeshNode, told: Spell['told'], key: string, { fence, lost }: Tenancy): void {
    const spell = this.begin(node, told, key, fence);
    lost.addEventListener('abort', () => {
      spell.lostAt = this.pulse(spell.life);
    });
  }

  private held(node: MeshNode, told: Spell['told'], key: string, fence: number): Spell | undefined {
    const life = this.lifeOf(node);
    return this.spells.find(
      (one) => one.life === life && one.told === told && one.key === key && one.fence === fence && !one.lostAt,
    );
  }
}

export const ownersWorkload = (context: WorkloadContext): Workload => new Owners(context);
