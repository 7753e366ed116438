import { setTimeout as sleep } from 'node:timers/promises';
import type { Dice } from '../../src/sim/faults/dice.ts';
import type { Seat } from './cluster.ts';
import { hubAddress } from './site.ts';

interface Stage {
  readonly seats: Seat[];
  readonly dice: Dice;
  /** Counts the fault as having struck these nodes. */
  note(struck: Seat[], detail?: string): void;
  /** Waits a random time within these bounds, or until the faults end. */
  hold(leastMs: number, mostMs: number): Promise<void>;
}

/** Strikes, waits, and undoes what it did. Several run at once. */
type Fault = (stage: Stage) => Promise<void>;

/** The longest outages outlast the delay after which a node's copies are made anew. */
const longestMs = 20_000;
const meanPauseMs = 4000;

/** One for certain, if there are any, and each other by chance. */
function some(dice: Dice, seats: Seat[], chance: number): Seat[] {
  const first = dice.pick(seats);
  return seats.filter((seat) => seat === first || dice.chance(chance));
}

/** A fault that has the processes of some nodes to itself. */
function onProcesses(isFit: (seat: Seat) => boolean, strike: (stage: Stage, seat: Seat) => Promise<void>): Fault {
  return async (stage) => {
    const free = stage.seats.filter((seat) => !seat.isTaken && isFit(seat));
    const strikes = some(stage.dice, free, stage.dice.pick([0, 0, 0, 0.3, 1])).map(async (seat) => {
      seat.isTaken = true;
      stage.note([seat]);
      await strike(stage, seat);
      seat.isTaken = false;
    });
    await Promise.all(strikes);
  };
}

const kill = onProcesses(
  ({ isMortal }) => isMortal,
  async ({ hold }, { member }) => {
    await member.kill();
    await hold(200, longestMs);
    member.start();
  },
);

const pause = onProcesses(
  () => true,
  async ({ hold }, { member }) => {
    member.signal('SIGSTOP');
    await hold(300, longestMs);
    member.signal('SIGCONT');
  },
);

const fullDisk = onProcesses(
  ({ host }) => host.hasSmallDisk,
  async ({ dice, hold }, seat) => {
    const { host, member } = seat;
    seat.mayLackRoom = true;
    // A disk cannot shrink below what it holds, so that must not change meanwhile.
    member.signal('SIGSTOP');
    await sleep(20);
    const makeRoom = host.fillDisk(dice.scale(4, 64));
    member.signal('SIGCONT');
    await hold(2000, 10_000);
    makeRoom();
    await member.kill();
    seat.mayLackRoom = false;
    member.start();
  },
);

async function filter({ hold }: Stage, seats: Seat[], rulesFor: (seat: Seat) => string[]): Promise<void> {
  const lifts = seats.map((seat) => seat.host.filter(...rulesFor(seat)));
  await hold(500, longestMs);
  for (const lift of lifts) lift();
}

const dropFrom = (seats: Seat[]): string[] => seats.map(({ host }) => `ip saddr ${host.address} drop`);

/** The clients reach both sides, or only the second. */
const partition: Fault = (stage) => {
  const { seats, dice } = stage;
  const side = some(dice, seats, 0.25);
  const others = seats.filter((seat) => !side.includes(seat));
  const clients = dice.pick([[], [`ip saddr ${hubAddress} drop`]]);
  stage.note(side, clients.length > 0 ? 'from the clients too' : '');
  return filter(stage, seats, (seat) => (side.includes(seat) ? [...dropFrom(others), ...clients] : dropFrom(side)));
};

/** Each node stops hearing some of the others, which mostly still hear it. */
const oneWayCuts: Fault = (stage) => {
  const { seats, dice } = stage;
  const deaf = some(dice, seats, 0.3);
  stage.note(deaf);
  return filter(stage, deaf, () => dropFrom(some(dice, seats, 0.25)));
};

const packetLoss: Fault = (stage) => {
  const lossy = some(stage.dice, stage.seats, 0.5);
  const percent = stage.dice.scale(2, 40);
  stage.note(lossy, `${percent}%`);
  return filter(stage, lossy, () => [`numgen random mod 100 < ${percent} drop`]);
};

const resets: Fault = (stage) => {
  const struck = some(stage.dice, stage.seats, 0.25);
  stage.note(struck);
  return filter(stage, struck, () => ['meta l4proto tcp numgen random mod 100 < 2 reject with tcp reset']);
};

const delay: Fault = async ({ seats, dice, note, hold }) => {
  const far = seats.filter(({ proxy }) => proxy);
  const delayMs = dice.scale(20, 1500);
  note(far, `${delayMs} ms`);
  for (const { proxy } of far) proxy.stdin.write(`${delayMs}\n`);
  await hold(1000, longestMs);
  for (const { proxy } of far) proxy.stdin.write('0\n');
};

const faults = Object.entries({ kill, pause, fullDisk, partition, oneWayCuts, packetLoss, resets, delay });

/** Starts faults at random times, each kind once before any comes again. */
export class Nemesis {
  readonly counts = Object.fromEntries(faults.map(([name]) => [name, 0]));
  private readonly due: typeof faults = [];

  constructor(
    private readonly seats: Seat[],
    private readonly dice: Dice,
    private readonly now: () => number,
  ) {}

  /** Gives the timeline, once every fault has been undone. */
  async run(forMs: number): Promise<string[]> {
    const { seats, dice, due, now } = this;
    const endsAt = now() + forMs;
    const wait = (ms: number) => sleep(Math.max(0, Math.min(ms, endsAt - now())));
    const hold = (leastMs: number, mostMs: number) => wait(dice.scale(leastMs, mostMs));
    const timeline: string[] = [];
    const started: Promise<unknown>[] = [];
    while (now() < endsAt - 1000) {
      if (due.length === 0) due.push(...faults);
      const [[name, strike]] = due.splice(dice.below(due.length), 1);
      const log = (text: string) => timeline.push(`${Math.round(now())} ${name} ${text}`);
      const note = (struck: Seat[], detail = '') => {
        this.counts[name]++;
        log(`${struck.map(({ host }) => host.name).join(' ')} ${detail}`);
      };
      started.push(strike({ seats, dice, note, hold }).then(() => log('ends')));
      await wait(dice.gap(meanPauseMs));
    }
    await Promise.all(started);
    return timeline;
  }
}
