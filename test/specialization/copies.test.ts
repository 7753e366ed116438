import { describe, expect, test, vi } from 'vitest';
import { Borrowed } from '../../src/records/copies/borrowed.ts';
import { loanMs } from '../../src/shards/lending/protocol.ts';
import { oneShard } from '../faults/one-shard.ts';

/** One shard, and a client that holds a copy of `k`. */
async function lent(options = {}, tuning = {}) {
  const shard = await oneShard(3, tuning);
  const { mesh, leader } = shard;
  const machine = mesh.world.machine('10.9.0.1');
  const client = await mesh.client({}, machine);
  const reader = client.store('s');
  const { borrowed } = client.hotReads;
  await mesh.run(leader.store('s').put('k', 1, options));
  const warm = async () => {
    const before = borrowed.hits;
    for (let reads = 0; borrowed.hits === before; reads++) {
      expect(reads).toBeLessThan(100);
      await mesh.runFor(40);
      await mesh.run(reader.get('k'));
    }
  };
  await warm();
  const cutOff = () => mesh.world.partition([machine.host], shard.all.map(shard.host));
  const timed = async (work) => {
    const from = mesh.world.now;
    await mesh.run(work);
    return mesh.world.now - from;
  };
  return { ...shard, machine, reader, borrowed, warm, cutOff, timed, writer: shard.followers[0].store('s') };
}

describe('D5: once a hot key has changed, no read sees the old value', () => {
  test.each([
    ['put', (store) => store.put('k', 2), 2],
    ['delete', (store) => store.delete('k'), undefined],
    ['increment', (store) => store.increment('k', 4), 5],
    ['update', (store) => store.update('k', (old) => old + 2), 3],
    ['clear', (store) => store.putMany([...'abcdefgh'].map((key) => [key, 0])).then(() => store.clear()), undefined],
  ])('%s', async (_, change, expected) => {
    const { mesh, reader, writer, timed } = await lent();
    expect(await timed(change(writer))).toBeLessThan(loanMs / 2);
    expect(await mesh.run(reader.get('k'))).toBe(expected);
  });

  test('a shortened life, and a load that fills the gap', async () => {
    const { mesh, reader, writer, warm } = await lent();
    await mesh.run(writer.touch('k', { ttlMs: 20 }));
    await mesh.runFor(30);
    expect(await mesh.run(reader.get('k'))).toBeUndefined();
    await warm();
    await mesh.run(writer.getOrLoad('k', () => 7));
    expect(await mesh.run(reader.get('k'))).toBe(7);
  });
});

test('a holder that is cut off delays a write by one loan, and then has nothing to answer with', async () => {
  const { mesh, reader, writer, cutOff, timed } = await lent();
  cutOff();
  expect(await mesh.run(reader.get('k'))).toBe(1);
  expect(await timed(writer.put('k', 2))).toBeLessThan(loanMs + 300);
  await expect(mesh.run(reader.get('k', { timeoutMs: 100 }))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
});

test('a leader that takes over at once waits for the copies of the one before', async () => {
  const { mesh, leader, reader, writer, cutOff } = await lent();
  cutOff();
  mesh.reboot(leader);
  await mesh.run(writer.put('k', 2));
  await expect(mesh.run(reader.get('k', { timeoutMs: 100 }))).rejects.toMatchObject({ code: 'UNAVAILABLE' });
});

test('a planned hand-over recalls the copies, so no write waits for them', async () => {
  const { mesh, leader, reader, writer, timed } = await lent();
  expect(await timed(leader.close().then(() => writer.put('k', 2)))).toBeLessThan(loanMs);
  expect(await mesh.run(reader.get('k'))).toBe(2);
});

test('a holder that was suspended does not trust its monotonic clock', async () => {
  const { mesh, machine, reader, writer } = await lent();
  machine.pause({ suspend: true });
  await mesh.run(writer.put('k', 2));
  machine.resume();
  expect(await mesh.run(reader.get('k'))).toBe(2);
});

test('a copy ends with its record, also when the clocks jump past its end', async () => {
  const { mesh, all, reader, writer, warm } = await lent({ ttlMs: 60_000 });
  for (const node of all) mesh.machine(node).jumpWallClock(120_000);
  while ((await mesh.run(writer.get('k', { fence: 1 }).catch(() => 1))) === 1) await mesh.runFor(20);
  expect(await mesh.run(reader.get('k'))).toBeUndefined();

  await mesh.run(writer.put('k', 3, { ttlMs: 3000 }));
  const endsAt = mesh.world.now + 3000;
  await warm();
  while (mesh.world.now < endsAt) await mesh.run(reader.get('k')).then(() => mesh.runFor(20));
  expect(await mesh.run(reader.get('k'))).toBeUndefined();
});

test('a fenced read and an aborted one never use the copy', async () => {
  const { mesh, reader, borrowed } = await lent();
  const { hits } = borrowed;
  await expect(mesh.run(reader.get('k', { signal: AbortSignal.abort(new Error('no')) }))).rejects.toThrow('no');
  expect(await mesh.run(reader.get('k', { fence: 5 }))).toBe(1);
  expect(borrowed.hits).toBe(hits);
});

test('a loop over an own copy lets the event loop turn', async () => {
  const { mesh, leader, reader } = await lent();
  let hasTurned = false;
  leader.runtime.clock.soon(() => {
    hasTurned = true;
  });
  let reads = 0;
  await mesh.run(async () => {
    while (!hasTurned && ++reads < 10_000) await reader.get('k');
  });
  expect(reads).toBeLessThan(10_000);
});

test('a key that is written often is not lent, and a shard that lends nothing lowers its flag', async () => {
  const { mesh, leader, replica, reader, writer, borrowed } = await lent();
  for (const by of [1, 2]) await mesh.run(writer.increment('k', by));
  const { hits } = borrowed;
  for (let round = 0; round < 30; round++) {
    await mesh.run(writer.increment('k'));
    for (let reads = 0; reads < 5; reads++) await mesh.run(reader.get('k'));
    await mesh.runFor(200);
  }
  expect(borrowed.hits).toBe(hits);
  expect(replica(leader).state.isLending).toBe(false);
});

test('a recall that overtakes its grant kills it, and copies stay within their memory', async () => {
  const { leader } = await oneShard();
  const handle = vi.fn();
  const borrowed = new Borrowed(leader.runtime, { handle });
  const grant = { record: new Uint8Array(4 * 2 ** 20), lentMs: loanMs };
  await borrowed.borrow('k', async () => {
    handle.mock.calls[0][1](['k']);
    return grant;
  });
  expect(borrowed.size).toBe(0);
  for (let key = 0; key < 12; key++) await borrowed.borrow(String(key), async () => grant);
  expect(borrowed.size).toBe(7);
});

test('nothing is lent while a write to the key is in the log and not applied', async () => {
  const { mesh, all, leader, replica, reader, writer } = await lent();
  for (const node of all) mesh.machine(node).disk.writeLatencyMs = 150;
  const written = writer.put('k', 2);
  await mesh.runFor(20);
  expect(replica(leader).raft.log.lastIndex).toBeGreaterThan(replica(leader).raft.commit);
  for (let reads = 0; reads < 8; reads++) expect(await mesh.run(reader.get('k'))).toBe(1);
  await mesh.run(written);
  expect(await mesh.run(reader.get('k'))).toBe(2);
});

test('a shard splits under a steady reader, and later writes still reach its copy', async () => {
  const { mesh, leader, reader, writer, warm } = await lent({}, { splitBytes: 4000 });
  const keys = Array.from({ length: 60 }, (_, index) => `other/${index}`);
  await mesh.run(writer.putMany(keys.map((key) => [key, 'x'.repeat(100)])));
  for (let round = 0; round < 20 && leader.shards.host.held.size === 1; round++) await warm();
  expect(leader.shards.host.held.size).toBeGreaterThan(1);
  await warm();
  await mesh.run(writer.put('k', 2));
  expect(await mesh.run(reader.get('k'))).toBe(2);
});
