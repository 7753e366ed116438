import { expect, test, vi } from 'vitest';
import { oneShard } from '../faults/one-shard.ts';

/** A leader that is busy, and a client that has no copies of its own and has been referred to specialists. */
async function crowded(open = (node) => node.store('s')) {
  const shard = await oneShard(4);
  const { mesh, all, leader } = shard;
  const client = await mesh.client();
  vi.spyOn(client.hotReads.tally, 'add').mockReturnValue(0);
  const backlog = vi.spyOn(leader.rpc, 'queuedBytes', 'get').mockReturnValue(2 ** 22);
  const reader = open(client);
  await mesh.run(open(leader).put('k', 1));
  for (let reads = 0; reads < 80; reads++) await mesh.run(reader.get('k')).then(() => mesh.runFor(40));
  const holders = all.filter(({ hotReads }) => hotReads.borrowed.hits > 0);
  return { ...shard, client, reader, backlog, holders, writer: open(leader) };
}

test.each([
  ['store', (node) => node.store('s')],
  ['ordered collection', (node) => node.ordered('s')],
])('a busy leader sends the readers of a hot key in a %s to specialists, which a write reaches', async (_, open) => {
  const { mesh, client, reader, writer, holders } = await crowded(open);
  expect(client.hotReads.referred.served).toBeGreaterThan(30);
  expect(holders.length).toBeGreaterThan(0);
  await mesh.run(writer.put('k', 2));
  expect(await mesh.run(Promise.all([reader.get('k'), reader.get('k'), reader.get('k')]))).toEqual([2, 2, 2]);
});

test('a referred reader leaves the busy leader alone, unless it reads the key very often', async () => {
  const { mesh, client, reader } = await crowded();
  client.hotReads.tally.add.mockRestore();
  const readEvery = async (ms) => {
    for (let reads = 0; reads < 20; reads++) await mesh.run(reader.get('k')).then(() => mesh.runFor(ms));
    return client.hotReads.borrowed.hits;
  };
  expect(await readEvery(200)).toBe(0);
  expect(await readEvery(10)).toBeGreaterThan(0);
});

test('the reads that a referred reader makes while it borrows all wait for that one copy', async () => {
  const { mesh, client, reader } = await crowded();
  client.hotReads.tally.add.mockRestore();
  expect(new Set(await mesh.run(Promise.all(Array.from({ length: 100 }, () => reader.get('k')))))).toEqual(
    new Set([1]),
  );
  expect(client.hotReads.borrowed.hits).toBeGreaterThan(90);
});

test('members show a narrowed range, which widens again once the load has passed', async () => {
  const { mesh, client, leader, backlog } = await crowded();
  const shown = async () => (await mesh.run(client.members())).find(({ id }) => id === leader.id).specialization;
  expect((await shown()).range).toBeLessThan(0.5);
  expect((await shown()).load).toBeGreaterThan(0.9);
  backlog.mockRestore();
  await mesh.runFor({ seconds: 10 });
  expect(await shown()).toMatchObject({ range: 1, load: 0 });
});

test('a reader whose specialist is frozen falls back to the leader within its own time limit', async () => {
  const { mesh, reader, holders, replica } = await crowded();
  mesh.pause(holders.find((node) => !replica(node).raft.leadership));
  for (let reads = 0; reads < 10; reads++) expect(await mesh.run(reader.get('k', { timeoutMs: 400 }))).toBe(1);
});

test("a specialist outlives its own process's read that is aborted while another's waits behind it", async () => {
  const { mesh, reader, writer, holders, replica, leader } = await crowded();
  const specialists = holders.filter((node) => !replica(node).raft.leadership);
  await mesh.run(Promise.all(specialists.map((node) => node.store('s').get('other'))));
  await mesh.run(writer.put('k', 2));
  mesh.pause(leader);
  const controller = new AbortController();
  const { signal } = controller;
  const own = specialists.flatMap((node) => [0, 1, 2, 3].map(() => node.store('s').get('k', { signal })));
  const others = Promise.all([0, 1, 2, 3].map(() => reader.get('k')));
  await mesh.runFor(50);
  controller.abort();
  await Promise.allSettled(own);
  mesh.resume(leader);
  expect(await mesh.run(others)).toEqual([2, 2, 2, 2]);
  expect(specialists.map(({ runtime }) => runtime.tasks.stopped)).toEqual(specialists.map(() => false));
});
