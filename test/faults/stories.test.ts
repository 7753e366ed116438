// Faults that once broke something, each cut down to its cause.
import { expect, test, vi } from 'vitest';
import { probe } from '../../src/shards/raft/messages.ts';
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

test('a late heartbeat from an earlier life of the leader frees nobody from the present lease', async () => {
  const { leader, followers, replica } = await oneShard();
  followers[0].shards.host.peers.support.renew({ ...leader.rpc.self, life: 'earlier' });
  expect(replica(leader).raft.leadership.canServe).toBe(true);
  expect(replica(followers[0]).raft.hasLeader).toBe(true);
});

test('a leader that is back at once from a crash spares the others the wait for its lease', async () => {
  const { mesh, leader, followers } = await oneShard();
  mesh.reboot(leader);
  await mesh.run(followers[0].store('s').put('k', 1, { timeoutMs: 1000 }));
});

test('a node does not renounce a term that it has yet to reach, and may still win', async () => {
  const { mesh, followers, replica } = await oneShard();
  const [asker, asked] = followers;
  const { raft } = replica(asker);
  const heard = vi.spyOn(raft, 'onResigned');
  for (const term of [raft.term + 1, raft.term])
    asker.rpc.notify(asked, probe, { shard: 0, term, last: raft.log.last });
  await mesh.runFor(100);
  expect(heard.mock.calls.map(([term]) => term)).toEqual([raft.term]);
});

test('a drain waits for a node that is slow to answer, rather than leave a shard with two copies', async () => {
  const { mesh, all, leader, followers, replica } = await oneShard(4);
  const spare = all.find((node) => !replica(node).state);
  const drained = followers[0].drain();
  mesh.pause(spare);
  await mesh.runFor(1900);
  expect(replica(leader).raft.config.voters).toHaveLength(3);
  mesh.resume(spare);
  await mesh.run(drained);
  expect(replica(leader).raft.config.voters.map(({ id }) => id)).toContain(spare.id);
});

test("a write in doubt stays so when its caller's disk fails", async () => {
  const { mesh, leader, followers, host } = await oneShard();
  const [caller, other] = followers;
  await mesh.run(caller.store('s').put('k', 'first'));
  const write = caller.store('s').put('k', 'second', { timeoutMs: 60_000 });
  for (const node of [leader, other]) mesh.world.block(host(node), host(caller));
  const isWaitingForLink = ({ target }) => target && !caller.rpc.isLinked(target);
  while (![...caller.router.context.paused].some(isWaitingForLink)) await mesh.runFor(10);
  mesh.machine(caller).disk.failing = true;
  caller.shards.host.journal.checkpointSoon();
  await expect(mesh.run(write)).rejects.toMatchObject({ code: 'OUTCOME_UNKNOWN', cause: { code: 'STORAGE' } });
  expect(await mesh.run(leader.store('s').get('k'))).toBe('second');
});

test('news of a commit that is lost, and at first cannot be sent again, still arrives', async () => {
  const { mesh, leader, followers, replica } = await oneShard();
  await mesh.run(leader.store('s').put('k', 1));
  const notify = vi.spyOn(leader.rpc, 'notify').mockReturnValue(true);
  await mesh.runFor(700);
  notify.mockReturnValue(false);
  await mesh.runFor(1000);
  notify.mockRestore();
  await mesh.runFor(2000);
  expect(replica(followers[0]).raft.commit).toBe(replica(leader).raft.commit);
});
