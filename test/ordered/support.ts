import { simulate } from '../../src/sim/mesh.ts';

export const tiny = { initialShards: 4, shardsPerNode: 1, bucketBytes: 600, retireAfterMs: 300 };

export async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

export const keysOf = async (entries) => (await all(entries)).map(({ key }) => key);
export const numbered = (index) => `item/${String(index).padStart(6, '0')}`;
export const rows = (from, to) =>
  Array.from({ length: to - from }, (_, index) => [numbered(from + index), from + index]);

/** The buckets of a collection, as their leaders hold them, in order. */
export function bucketsOf(mesh, name, indexes = [...Array(mesh.size).keys()]) {
  return indexes
    .flatMap((index) =>
      mesh
        .node(index)
        .shards.host.led()
        .map((replica) => ({ node: mesh.node(index), replica })),
    )
    .filter(({ replica }) => replica.state.space === name)
    .sort((a, b) => (a.replica.state.start < b.replica.state.start ? -1 : 1));
}

export async function filled(seed, count, { nodes = 5, tuning = tiny } = {}) {
  const mesh = await simulate({ nodes, seed, tuning });
  const items = (await mesh.client()).ordered('items');
  for (let from = 0; from < count; from += 50) {
    await mesh.run(items.putMany(rows(from, from + 50)));
    await mesh.runFor(200);
  }
  await mesh.runFor({ seconds: 3 });
  return { mesh, items };
}

/** A thousand requests a second, for five seconds. */
export function hammer(mesh, send) {
  return mesh.run(async () => {
    for (let turn = 0, until = mesh.world.now + 5000; mesh.world.now < until; turn++) {
      await Promise.all(Array.from({ length: 20 }, (_, index) => send(turn * 20 + index)));
      await new Promise((resolve) => mesh.world.clock.after(20, resolve));
    }
  });
}
