// Faults that once broke something, each cut down to its cause.
import { expect, test } from 'vitest';
import { oneShard } from './one-shard.ts';

test('a follower whose answer was lost still hears of the last commit', async () => {
  const { mesh, leader, followers, replica, host } = await oneShard();
  const store = leader.store('s');
  mesh.world.block(host(followers[0]), host(leader));
  await mesh.run(store.put('k', 1));
  mesh.machine(leader).dropConnections(host(followers[0]));
  mesh.heal();
  await mesh.runFor(20);
  await mesh.run(store.put('k', 2));
  await mesh.runFor(2000);
  expect(replica(followers[0]).raft.commit).toBe(replica(leader).raft.commit);
});
