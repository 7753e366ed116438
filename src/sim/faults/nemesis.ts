import type { Machine } from '../world/machine.ts';
import type { Cluster, Member } from './cluster.ts';
import type { Dice } from './dice.ts';
import type { Stage } from './fault.ts';
import { networkFaults } from './network-faults.ts';
import { nodeFaults } from './node-faults.ts';

const faults = Object.entries({ ...nodeFaults, ...networkFaults });
export const faultNames: readonly string[] = faults.map(([name]) => name);

export type Strike = { atMs: number; fault: string; detail: string };

/** Starts faults at random. Each run has only some kinds, so that those pile up instead of masking one another. */
export class Nemesis {
  readonly timeline: Strike[] = [];
  private readonly ambushes = new Set<{ member: Member; notice: object; spring(): void }>();

  constructor(
    private readonly cluster: Cluster,
    private readonly dice: Dice,
  ) {}

  /** Resolves once every fault has been undone. */
  async run(forMs: number, everyMs: number, clients: readonly Machine[]): Promise<void> {
    const { cluster, dice } = this;
    const { world } = cluster.mesh;
    const endsAt = world.now + forMs;
    const sleep = (ms: number): Promise<void> => world.sleep(Math.min(ms, endsAt - world.now));
    const stage: Omit<Stage, 'note'> = {
      cluster,
      dice,
      machines: () => [...[...cluster.members].map((member) => cluster.machine(member)), ...clients],
      hold: (leastMs, mostMs) => sleep(dice.scale(leastMs, mostMs)),
      afterSending: (member, notice) => new Promise((spring) => this.ambushes.add({ member, notice, spring })),
    };
    const kinds = Array.from({ length: dice.scale(3, 16) }, () => dice.pick(faults));
    // A small mesh is of interest for how it grows.
    if (cluster.members.size < 3) kinds.push(...faults.filter(([name]) => name === 'join'));
    const started: Promise<void>[] = [];
    while (world.now < endsAt) {
      const [fault, strike] = dice.pick(kinds);
      const note = (detail: string): unknown => this.timeline.push({ atMs: Math.round(world.now), fault, detail });
      started.push(strike({ ...stage, note }));
      await sleep(dice.gap(everyMs));
    }
    await Promise.all(started);
  }

  sent(member: Member, notice: object): void {
    for (const ambush of this.ambushes) {
      if (ambush.member !== member || ambush.notice !== notice) continue;
      this.ambushes.delete(ambush);
      // Twice, so that the notice is on the wire first.
      const { clock } = this.cluster.mesh.world;
      clock.soon(() => clock.soon(ambush.spring));
    }
  }
}
