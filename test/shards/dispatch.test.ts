import { expect, test, vi } from 'vitest';
import { append } from '../../src/shards/raft/messages.ts';
import { oneShard } from '../faults/one-shard.ts';

/** A leader that has been writing without a pause, with one follower whose disk is the slower. */
async function busy() {
  const shard = await oneShard();
  const { mesh, leader, followers } = shard;
  mesh.machine(followers[0]).disk.writeLatencyMs = 4;
  const write = async (count) => {
    const durationsMs = [];
    for (let n = 0; n < count; n++) {
      const start = leader.runtime.clock.now();
      await mesh.run(leader.store('s').put('k', n));
      durationsMs.push(leader.runtime.clock.now() - start);
    }
    return durationsMs;
  };
  await write(20);
  return { ...shard, slow: followers[0], quick: followers[1], write };
}

test('a busy leader sends the slower follower fewer messages, and still counts it as a copy', async () => {
  const { mesh, leader, slow, quick, replica, write } = await busy();
  const notify = vi.spyOn(leader.rpc, 'notify');
  for (let turn = 0; turn < 100; turn++) {
    await write(1);
    expect(replica(leader).raft.leadership.followerOf(slow).isCaughtUp).toBe(true);
  }
  const sentTo = ({ id }) => notify.mock.calls.filter(([to, notice]) => to.id === id && notice === append).length;
  expect(sentTo(quick)).toBe(100);
  expect(sentTo(slow)).toBeLessThan(25);
  await mesh.runFor(60);
  expect(replica(slow).raft.log.lastIndex).toBe(replica(leader).raft.log.lastIndex);
});

test('when the quicker follower stalls, one write waits a moment and the rest go to the other', async () => {
  const { mesh, slow, quick, write } = await busy();
  mesh.machine(slow).disk.writeLatencyMs = 0.5;
  mesh.pause(quick);
  const [first, ...rest] = await write(20);
  expect(first).toBeLessThan(25);
  expect(Math.max(...rest)).toBeLessThan(5);
});
