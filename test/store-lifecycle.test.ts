// What callers see as real nodes and clients come and go.
import { describe, expect, test } from 'vitest';
import { hashKey } from '../src/core/ids.ts';
import { simulate } from '../src/sim/mesh.ts';
import { scratchFolder } from './ports/sides.ts';
import { startClient, startNode, startTestnet, statusBecomes } from './support/in-process.ts';

const rows = Array.from({ length: 300 }, (_, index) => [`key-${index}`, index]);
const keys = rows.map(([key]) => key);
const values = rows.map(([, value]) => value);
const tuning = { initialShards: 16, shardsPerNode: 2 };
const codesOf = async (calls) => (await Promise.allSettled(calls)).map(({ reason }) => reason?.code);

async function filled(size) {
  const { nodes, secret, close } = await startTestnet(size);
  const client = await startClient({ secret, seeds: [nodes[0].address] });
  await client.store('rows').putMany(rows);
  return { nodes, client, close };
}

test('members, status and the ring tell the same story to a node and to a client', async () => {
  const { nodes, client } = await filled(4);
  const members = nodes.map(({ id, address }) => ({ id, address })).sort((a, b) => (a.id < b.id ? -1 : 1));
  await statusBecomes(client, { nodes: 4, shards: 32, unavailable: 0, underReplicated: 0, survivesCrash: true });
  for (const asker of [client, nodes[3]]) {
    expect(await asker.members()).toMatchObject(members.map((member) => ({ ...member, state: 'alive' })));
    const shares = (await asker.status()).members.map(({ keyShare }) => keyShare);
    expect(shares.reduce((sum, share) => sum + share)).toBeCloseTo(3);
    for (const key of keys.slice(0, 20)) {
      const successor = members.find(({ id }) => id >= hashKey(key)) ?? members[0];
      expect((await asker.ring.successor(key)).member).toEqual(successor);
    }
  }
});

test('memory-only nodes that close one by one leave everything with the last, and a client outlives its seed', async () => {
  const { nodes, client } = await filled(4);
  for (const node of nodes.slice(0, 3)) {
    await Promise.all([node.close(), client.store('rows').putMany(rows)]);
    expect(await node.closed).toBeUndefined();
  }
  expect(await client.store('rows').getMany(keys)).toEqual(values);
  await statusBecomes(client, { nodes: 1, unavailable: 0, survivesCrash: false, members: [{ id: nodes[3].id }] });
});

test('memory-only nodes that close all at once but for one leave everything with it', async () => {
  const { nodes } = await filled(4);
  await Promise.all(nodes.slice(1).map((node) => node.close()));
  expect(await nodes[0].store('rows').getMany(keys)).toEqual(values);
});

test('once every node has closed, calls end at their time limit and say that nothing was done', async () => {
  const { client, close } = await filled(3);
  await close();
  const store = client.store('rows');
  const soon = { timeoutMs: 200 };
  await expect(store.get('key-0', soon)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  const calls = [store.put('key-0', 1, soon), store.clear(soon), store.scan(soon).next(), client.status(soon)];
  expect(await codesOf(calls)).toEqual(calls.map(() => 'UNAVAILABLE'));
});

test('a drain reports its progress and leaves the node with nothing, and the last node refuses one', async () => {
  const { nodes, client } = await filled(2);
  const remaining = [];
  await nodes[0].drain({ onProgress: (count) => remaining.push(count) });
  expect([remaining[0], remaining.at(-1)]).toEqual([32, 0]);
  expect((await client.status()).members).toContainEqual(expect.objectContaining({ state: 'draining', replicas: 0 }));
  expect(await nodes[0].store('rows').getMany(keys)).toEqual(values);
  await expect(nodes[1].drain()).rejects.toThrow('No other node');
  await nodes[0].close();
  expect(await client.store('rows').getMany(keys)).toEqual(values);
});

describe.each(['node', 'client'])('closing a %s', (kind) => {
  async function opened() {
    const node = await startNode({ dataDir: scratchFolder() });
    return kind === 'node' ? node : startClient({ seeds: [node.address] });
  }

  test('lets running calls finish, and refuses new ones from then on', async () => {
    const closing = await opened();
    const store = closing.store('rows');
    const running = [store.put('key', 1), store.putMany(rows), closing.store('other').clear(), closing.status()];
    const closed = closing.close();
    const everyCall = () => [store.get('key'), store.put('key', 1), store.scan().next(), closing.members()];
    expect(await codesOf(everyCall())).toEqual(Array(4).fill('CLOSED'));
    await Promise.all([...running, closed, closing.close()]);
    expect(await codesOf(everyCall())).toEqual(Array(4).fill('CLOSED'));
  });

  test('ends a scan that is half way with an error, and never as if it were whole', async () => {
    const closing = await opened();
    await closing.store('rows').putMany(rows);
    const readAll = async () => {
      for await (const _ of closing.store('rows').scan()) await closing[Symbol.asyncDispose]();
    };
    await expect(readAll()).rejects.toMatchObject({ code: 'CLOSED' });
  });
});

describe('in the simulator', () => {
  test('closing cuts off the calls that cannot finish, and says which may have happened', async () => {
    const mesh = await simulate({ nodes: 1, seed: 1, tuning });
    const client = await mesh.client();
    const store = client.store('rows');
    await mesh.run(store.putMany(rows));
    mesh.pause(0);
    const patient = { timeoutMs: Number.POSITIVE_INFINITY };
    const codes = codesOf([store.get('key-0', patient), store.put('key-0', 1, patient), client.status(patient)]);
    await mesh.run(client.close(), 5000);
    expect(await codes).toEqual(['CLOSED', 'OUTCOME_UNKNOWN', 'CLOSED']);
  });

  test('status does not take a shard that is changing leaders for one that cannot serve', async () => {
    const mesh = await simulate({ nodes: 3, seed: 1, jitterMs: 4, tuning });
    await mesh.runFor({ seconds: 3 });
    const counts = new Set();
    const draining = mesh.node(2).drain();
    for (const until = mesh.world.now + 2000; mesh.world.now < until; ) {
      counts.add((await mesh.run(mesh.node(0).status())).unavailable);
    }
    await mesh.run(draining);
    expect([...counts]).toEqual([0]);
  });

  test('a client that can reach only one node gets to every key through it', async () => {
    const mesh = await simulate({ nodes: 5, seed: 1, tuning });
    const machine = mesh.world.machine('10.9.9.9');
    mesh.world.partition(
      [machine.host],
      [1, 2, 3, 4].map((index) => mesh.machine(index).host),
    );
    const client = await mesh.client({ seeds: () => [mesh.node(0).address] }, machine);
    await mesh.run(client.store('rows').putMany(rows));
    await mesh.runFor({ minutes: 2 });
    expect(await mesh.run(client.store('rows').getMany(keys))).toEqual(values);
    expect(await mesh.run(client.status())).toMatchObject({ nodes: 5, unavailable: 0, underReplicated: 0 });
  });

  test('a client that has been idle since it connected carries on after its only seed has gone', async () => {
    const mesh = await simulate({ nodes: 4, seed: 1, tuning });
    await mesh.run(mesh.node(0).store('rows').putMany(rows));
    const client = await mesh.client({ seeds: () => [mesh.node(0).address] });
    await mesh.runFor({ minutes: 2 });
    mesh.crash(0, { powerCut: true });
    expect(await mesh.run(client.store('rows').getMany(keys))).toEqual(values);
  });

  test('a client whose mesh was replaced by another is told so', async () => {
    const mesh = await simulate({ nodes: 1, seed: 1, tuning });
    const client = await mesh.client();
    await mesh.run(client.store('rows').putMany(rows));
    await mesh.restart(0, { wiped: true });
    await expect(mesh.run(client.store('rows').get('key-0'))).rejects.toThrow('another mesh');
    await expect(mesh.run(client.status())).rejects.toThrow('another mesh');
  });
});
