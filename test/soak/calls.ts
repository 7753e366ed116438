import { checkCalls, checkOwners, type Sighting } from '../../src/sim/check/owners.ts';
import type { Caller, Workload, WorkloadContext } from '../../src/sim/faults/workloads/workload.ts';
import type { Member } from './member.ts';

const store = 'owners';
const keys = ['room/0', 'room/1', 'room/2', 'room/3'];

/** Calls and lookups, beside the runs that the handler in node.js reports. The simulator's own looks inside its nodes. */
export class Calls implements Workload {
  private readonly sightings: Sighting[] = [];
  private readonly runs = new Map<number, Sighting[]>();
  private readonly calledAt = new Map<number, number>();

  constructor(
    private readonly context: WorkloadContext,
    private readonly members: Member[],
  ) {
    for (const member of members) member.on('visit', this.visited);
  }

  step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    const [key, wait] = [dice.pick(keys), { timeoutMs: dice.scale(200, 10_000) }];
    return dice.chance(0.3) ? this.lookup(caller, key, wait) : this.call(caller, key, wait);
  }

  async finish(caller: Caller): Promise<void> {
    // A call that meets a connection which a fault has broken is rightly in doubt. A lookup finds out.
    await Promise.all(keys.map((key) => this.lookup(caller, key, {}).then(() => this.call(caller, key, {}))));
  }

  check(): string[] {
    return [...checkCalls(this.context.history.of(store, 'call'), this.runs), ...checkOwners(this.sightings, [])];
  }

  async tidy(): Promise<void> {
    for (const member of this.members) member.off('visit', this.visited);
  }

  /** The node may have been paused between checking its lease and reading its clock, so the run counts from the call. */
  private readonly visited = ({ key, fence, id, number, at }): void => {
    const run = { key, fence, id, from: this.calledAt.get(number) ?? 0, to: at };
    this.sightings.push(run);
    this.runs.set(number, [...(this.runs.get(number) ?? []), run]);
  };

  private async lookup({ process, client }: Caller, key: string, wait): Promise<void> {
    const asked = { process, store, operation: 'lookup', key };
    const { result, call, return: to } = await this.context.history.record(asked, () => client.lookup(key, wait));
    if (result) this.sightings.push({ key, fence: result.fence, id: result.owner.id, from: call, to });
  }

  private async call({ process, client }: Caller, key: string, wait): Promise<void> {
    const { history, dice } = this.context;
    const value = dice.below(2 ** 52);
    this.calledAt.set(value, history.now());
    await history.record({ process, store, operation: 'call', key, value }, () =>
      client.call(key, 'visit', value, wait),
    );
  }
}
