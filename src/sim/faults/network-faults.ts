import type { Fault, Stage } from './fault.ts';

type Path = readonly [from: string, to: string];

const hostsOf = ({ machines }: Stage): string[] => machines().map(({ host }) => host);
const pathsBetween = (side: string[], other: string[]): Path[] =>
  side.flatMap((from) => other.map((to): Path => [from, to]));
const bothWays = (paths: Path[]): Path[] =>
  paths.flatMap(([from, to]): Path[] => [
    [from, to],
    [to, from],
  ]);

/** One node for certain on the first side, and each other node or client by chance. */
function twoSides(stage: Stage): [string[], string[]] {
  const { cluster, dice } = stage;
  const first = cluster.machine(dice.pick([...cluster.members])).host;
  const side = hostsOf(stage).filter((host) => host === first || dice.chance(0.25));
  return [side, hostsOf(stage).filter((host) => !side.includes(host))];
}

async function block({ cluster, hold }: Stage, paths: Path[]): Promise<void> {
  for (const path of paths) cluster.mesh.world.block(...path);
  await hold(300, 12_000);
  for (const path of paths) cluster.mesh.world.heal(...path);
}

const partition: Fault = (stage) => {
  const [side, other] = twoSides(stage);
  stage.note(side.join(' '));
  return block(stage, bothWays(pathsBetween(side, other)));
};

const oneWayPartition: Fault = (stage) => {
  const [side, other] = twoSides(stage);
  const isDeaf = stage.dice.chance(0.5);
  stage.note(`${isDeaf ? 'to' : 'from'} ${side.join(' ')}`);
  return block(stage, isDeaf ? pathsBetween(other, side) : pathsBetween(side, other));
};

const partialPartition: Fault = (stage) => {
  const hosts = hostsOf(stage);
  const paths = pathsBetween(hosts, hosts).filter(([from, to]) => from < to && stage.dice.chance(0.35));
  stage.note(paths.map((path) => path.join('|')).join(' '));
  return block(stage, bothWays(paths));
};

const delay: Fault = async ({ cluster, dice, note, hold }) => {
  const { network } = cluster.mesh.world;
  const extraMs = dice.scale(20, 1500);
  note(`by up to ${extraMs} ms`);
  network.jitterMs += extraMs;
  await hold(300, 5000);
  network.jitterMs -= extraMs;
};

const droppedConnections: Fault = async ({ machines, dice, note, hold }) => {
  const times = dice.scale(1, 30);
  note(`${times} times`);
  for (let left = times; left > 0; left--) {
    dice.pick(machines()).dropConnections();
    await hold(5, 200);
  }
};

/** The two extremes differ by just under the tenth that leases allow for. */
const clockDrift: Fault = async ({ machines, dice, note }) => {
  const rates = machines().map((machine) => {
    const rate = dice.pick([0.95, 1, 1.05]);
    machine.setClockRate(rate);
    return rate;
  });
  note(rates.join(' '));
};

export const networkFaults: Record<string, Fault> = {
  partition,
  oneWayPartition,
  partialPartition,
  delay,
  droppedConnections,
  clockDrift,
};
