import { expect, test, vi } from 'vitest';
import { keyOf } from '../../src/shards/disk/volume.ts';
import { voteRequest } from '../../src/shards/raft/messages.ts';
import { oneShard } from '../faults/one-shard.ts';

test('a replica that slept through a split keeps both halves until the new shard has a majority', async () => {
  const { mesh, all, leader, followers, replica } = await oneShard(3, { retainedLogBytes: 0, replaceAfterMs: 60_000 });
  const [sleeper] = followers;
  const keys = Array.from({ length: 20 }, (_, n) => `k${n}`);
  const store = leader.store('s');
  await mesh.run(store.putMany(keys.map((key) => [key, 1])));
  await mesh.runFor(1000);
  const heldBySleeper = () =>
    keys.map(store.table.layout.placeOf).filter((place) => {
      return [...sleeper.shards.host.held].some(({ state }) => state.holds(place) && state.get(keyOf('s', place)));
    }).length;

  for (const node of [leader, followers[1]]) mesh.world.block(mesh.machine(node).host, mesh.machine(sleeper).host);
  await mesh.runFor(3000);
  const spies = all.map(({ rpc }) => {
    const notify = rpc.notify.bind(rpc);
    const isForChild = (notice, body) => notice === voteRequest && body.shard !== 0;
    return vi.spyOn(rpc, 'notify').mockImplementation((to, ...rest) => isForChild(...rest) || notify(to, ...rest));
  });
  replica(leader).proposeSplit({ at: '8000000000000', child: 7, heir: leader.id });
  await mesh.runFor(1000);
  expect(replica(leader).raft.log.base.index).toBeGreaterThan(replica(sleeper).raft.log.lastIndex);
  mesh.machine(sleeper).dropConnections();
  mesh.heal();
  await mesh.runFor(5000);
  expect(heldBySleeper()).toBe(keys.length);

  for (const spy of spies) spy.mockRestore();
  await mesh.runFor(5000);
  expect([sleeper.shards.host.held.size, heldBySleeper()]).toEqual([2, keys.length]);
});
