import { simulate } from '../../src/sim/mesh.ts';

/** A mesh with one shard, and its nodes by the part that they play at the start. */
export async function oneShard(nodes = 3, tuning = {}) {
  const mesh = await simulate({ nodes, seed: 1, tuning: { initialShards: 1, shardsPerNode: 0, ...tuning } });
  await mesh.runFor(3000);
  const all = Array.from({ length: nodes }, (_, index) => mesh.node(index));
  const replica = (node, shard = 0) => mesh.node(node).shards.host.replica(shard);
  const leader = all.find((node) => replica(node).raft.leadership);
  const followers = all.filter((node) => node !== leader && replica(node).state);
  const host = (node) => mesh.machine(node).host;
  return { mesh, all, leader, followers, replica, host };
}
