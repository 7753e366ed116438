import { expect } from 'vitest';
import { positionOf, ringSize } from '../../src/core/ids.ts';
import { Chord, type ChordTuning } from '../../src/overlays/chord/chord.ts';
import { World, type WorldOptions } from '../../src/sim/world/world.ts';
import { bootStation, type Station, within } from '../rpc/station.ts';

export type Member = Station & { chord: Chord };

/** Chord over the real RPC in a simulated world, beside a sorted array that says what the ring should be. */
export class Ring {
  readonly world: World;
  members: Member[] = [];
  private hosts = 0;

  constructor(
    options: WorldOptions,
    private readonly tuning: Partial<ChordTuning> = {},
  ) {
    this.world = new World({ jitterMs: 1, ...options });
  }

  static async of(size: number, options: WorldOptions = { seed: 1 }, tuning: Partial<ChordTuning> = {}) {
    const ring = new Ring(options, tuning);
    for (let i = 0; i < size; i++) await ring.add();
    await ring.settles(2000);
    return ring;
  }

  /** Starts a ring of one. */
  async boot({ id = '', host = `10.0.0.${++this.hosts}`, contacts = [] as string[] } = {}): Promise<Member> {
    const station = await bootStation(this.world, host, { id });
    const member = { ...station, chord: new Chord(station.runtime, station.rpc, station.peers, this.tuning) };
    member.chord.start(async () => contacts);
    this.members = [...this.members, member].sort((a, b) => (a.self.id < b.self.id ? -1 : 1));
    return member;
  }

  async add(options = {}) {
    const via = this.any();
    const member = await this.boot(options);
    if (via) await this.world.run(member.chord.join(via.self));
    return member;
  }

  any() {
    return this.members[this.world.random.below(this.members.length)];
  }

  forget(member: Member) {
    this.members = this.members.filter((other) => other !== member);
  }

  crash(member: Member, powerCut = false) {
    member.machine.crash({ powerCut });
    this.forget(member);
  }

  owner(position: number) {
    return this.members.find((member) => positionOf(member.self.id) >= position) ?? this.members[0];
  }

  expectOrdered(members = this.members) {
    for (const [i, { chord, self }] of members.entries()) {
      const others = [...members.slice(i + 1), ...members.slice(0, i)].map((member) => member.self);
      const successors = others.slice(0, this.tuning.successors ?? 20);
      expect(chord.neighbours()).toEqual({ self, predecessor: others.at(-1), successors });
    }
  }

  settles(limitMs: number, members = this.members) {
    return within(this.world, limitMs, () => this.expectOrdered(members));
  }

  /** Resolves to the mean number of hops. */
  async expectRightLookups(count = 50) {
    const lookups = Array.from({ length: count }, async () => {
      const position = this.world.random.below(ringSize);
      const { member, hops } = await this.any().chord.findSuccessor(position);
      expect(member).toEqual(this.owner(position).self);
      return hops;
    });
    return (await this.world.run(Promise.all(lookups))).reduce((sum, hops) => sum + hops) / count;
  }

  /** Counts the changes to any member's neighbours from here on. */
  watchChanges() {
    const seen = { changes: 0 };
    for (const { chord } of this.members) chord.onChange(() => seen.changes++);
    return seen;
  }
}

export const hostsOf = (members: Member[]) => members.map((member) => member.host);
