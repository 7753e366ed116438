import { expect } from 'vitest';
import { all } from '../ordered/support.ts';

export const tuning = { initialShards: 16, shardsPerNode: 1, bucketBytes: 600, retireAfterMs: 300 };

export const entriesOf = async (store) => new Map((await all(store.scan())).map(({ key, value }) => [key, value]));

/** Lets virtual time pass until the mesh has this many nodes, and every shard all its copies. */
export async function untilHealthy(mesh, client, nodes: number) {
  let status: unknown;
  const healthy = { nodes, unavailable: 0, underReplicated: 0 };
  for (let second = 0; second < 60; second++) {
    status = await mesh.run(client.status());
    if (Object.entries(healthy).every(([name, count]) => status[name] === count)) break;
    await mesh.runFor(1000);
  }
  expect(status).toMatchObject(healthy);
  return status;
}
