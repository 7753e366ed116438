import { unanswered } from '../../core/errors.ts';
import { append, appendReply, takeOver, voteReply, voteRequest } from '../../shards/raft/messages.ts';
import { type Fault, onDurableNode, onOneNode } from './fault.ts';

const mostNodes = 6;

const crash = onDurableNode(async ({ cluster, dice, note, hold }, member, machine) => {
  const powerCut = dice.chance(0.5);
  const newAddress = dice.chance(0.2);
  note(`${machine.host}${powerCut ? ', by power cut' : ''}${newAddress ? ', to return on a new address' : ''}`);
  machine.crash({ powerCut });
  await hold(20, 12_000);
  cluster.reboot(member, { newAddress });
});

/** A crash at a random time seldom falls between a message and the write that should have come before it. */
const ambush = onDurableNode(async ({ cluster, dice, note, hold, afterSending }, member, machine) => {
  const notice = dice.pick([append, appendReply, appendReply, voteReply, voteRequest, takeOver]);
  await Promise.race([afterSending(member, notice), hold(4000, 4000)]);
  note(`${machine.host}, after ${notice.name}`);
  machine.crash();
  await hold(5, 3000);
  cluster.reboot(member);
});

const blackout: Fault = async ({ cluster, dice, note, hold, afterSending }) => {
  await Promise.race([afterSending(dice.pick([...cluster.members]), appendReply), hold(500, 500)]);
  await hold(1, 30);
  const struck = [...cluster.members].filter(({ isTaken, isMemoryOnly }) => !isTaken && !isMemoryOnly);
  note(struck.map((member) => cluster.machine(member).host).join(' '));
  const outages = struck.map(async (member) => {
    member.isTaken = true;
    cluster.machine(member).crash({ powerCut: true });
    await hold(20, 4000);
    cluster.reboot(member);
    member.isTaken = false;
  });
  await Promise.all(outages);
};

const restart = onDurableNode(async ({ cluster, note, hold }, member, machine) => {
  if (!member.node) return;
  note(machine.host);
  await member.node.close();
  await hold(20, 4000);
  cluster.reboot(member);
});

const wipe = onOneNode(async ({ cluster, dice, note, hold }, member, machine) => {
  if (cluster.fewestCopies < 3 || cluster.staying < 3) return;
  note(machine.host);
  machine.crash({ powerCut: dice.chance(0.5) });
  member.host = undefined;
  await hold(20, 8000);
  cluster.reboot(member, { wiped: true });
});

const loss = onOneNode(async ({ cluster, note }, member, machine) => {
  if (cluster.fewestCopies < 3 || cluster.staying <= 3) return;
  note(machine.host);
  machine.crash({ powerCut: true });
  cluster.members.delete(member);
});

const pause = onOneNode(async ({ note, hold }, _, machine) => {
  note(machine.host);
  machine.pause();
  await hold(300, 8000);
  machine.resume();
});

/** No wall clock is set back within a lease of a suspension: with both clocks wrong, no lease could be safe. */
const suspend = onOneNode(async ({ note, hold }, _, machine) => {
  note(machine.host);
  machine.pause({ suspend: true });
  await hold(300, 8000);
  machine.resume();
  await hold(2200, 2200);
});

const clockJump = onOneNode(async ({ dice, note, hold }, _, machine) => {
  const byMs = dice.pick([-1, 1]) * dice.scale(100, 1e9);
  note(`${machine.host}, by ${byMs} ms`);
  machine.jumpWallClock(byMs);
  await hold(100, 5000);
  if (dice.chance(0.7)) machine.jumpWallClock(-byMs);
  await hold(2200, 2200);
});

const fullDisk = onDurableNode(async ({ cluster, note, hold }, member, machine) => {
  note(machine.host);
  machine.disk.failing = true;
  await hold(100, 4000);
  machine.disk.failing = false;
  cluster.reboot(member);
});

const slowDisk: Fault = async ({ cluster, dice, note, hold }) => {
  const { disk, host } = cluster.machine(dice.pick([...cluster.members]));
  const extraMs = dice.scale(20, 1500);
  const usualMs = disk.writeLatencyMs;
  if (usualMs > 20) return;
  note(`${host}, by ${extraMs} ms`);
  disk.writeLatencyMs += extraMs;
  await hold(500, 8000);
  disk.writeLatencyMs = usualMs;
};

const join: Fault = async ({ cluster, note }) => {
  // As many empty nodes as there were founders could found a second mesh, which `expect` tells users to avoid.
  if (cluster.members.size >= mostNodes || [...cluster.members].some(({ host }) => !host)) return;
  note(cluster.machine(cluster.add()).host);
};

const leave = onOneNode(async ({ cluster, note }, member, machine) => {
  const { node } = member;
  // A mesh that shrinks below three nodes survives no loss, so it must not have one outstanding.
  if (!node || cluster.staying <= (cluster.fewestCopies > 0 ? 1 : 3)) return;
  note(machine.host);
  member.isLeaving = true;
  member.isLeaving = (await node.drain({ timeoutMs: 4000 }).then(() => true, unanswered)) ?? false;
  if (!member.isLeaving) return;
  await node.close();
  machine.crash();
  cluster.members.delete(member);
});

export const nodeFaults: Record<string, Fault> = {
  crash,
  ambush,
  blackout,
  restart,
  wipe,
  loss,
  pause,
  suspend,
  clockJump,
  fullDisk,
  slowDisk,
  join,
  leave,
};
