export const tiny = { initialShards: 4, bucketBytes: 600, retireAfterMs: 300 };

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
