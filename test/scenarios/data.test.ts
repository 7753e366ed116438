// What a write is told when things fail, and what an operation costs when nothing does. Every timing is the default.
import { expect, test, vi } from 'vitest';
import { simulate } from '../../src/sim/mesh.ts';
import { oneShard } from '../faults/one-shard.ts';

test('writes on the minority side of a partition are refused or unknown, and never acknowledged', async () => {
  const { mesh, leader, followers } = await oneShard();
  const minority = leader.store('s');
  const majority = followers[0].store('s');
  await mesh.run(minority.put('k', 'before'));
  mesh.isolate(leader);
  const codeOf = (call) =>
    call.then(
      () => 'acknowledged',
      ({ code }) => code,
    );
  const whileLeading = codeOf(minority.put('k', 'early'));
  await mesh.run(majority.put('k', 'majority'));
  const calls = [whileLeading, codeOf(minority.put('late', 1)), codeOf(minority.get('k'))];
  expect(await mesh.run(Promise.all(calls))).toEqual([
    'OUTCOME_UNKNOWN',
    expect.stringMatching(/^(UNAVAILABLE|OUTCOME_UNKNOWN)$/),
    'UNAVAILABLE',
  ]);
  mesh.heal();
  expect(await mesh.run(minority.getMany(['k', 'late']))).toEqual(['majority', undefined]);
});

test('an increment counts once when its leader dies between committing and answering', async () => {
  const { mesh, leader, replica, host } = await oneShard();
  const machine = mesh.world.machine('10.1.0.1');
  const store = (await mesh.client({}, machine)).store('s');
  await mesh.run(store.increment('count', 1));
  const { commit } = replica(leader).raft;
  mesh.world.block(host(leader), machine.host);
  const counted = store.increment('count', 1);
  await mesh.runFor(50);
  expect(replica(leader).raft.commit).toBe(commit + 1);
  mesh.crash(leader, { powerCut: true });
  expect(await mesh.run(counted)).toBe(2);
  expect(await mesh.run(store.get('count'))).toBe(2);
});

async function warmClient() {
  const mesh = await simulate({ nodes: 7, seed: 1, latencyMs: 20, tuning: { initialShards: 16, shardsPerNode: 2 } });
  await mesh.runFor({ seconds: 5 });
  const client = await mesh.client();
  const keys = Array.from({ length: 40 }, (_, index) => `key-${index}`);
  const store = client.store('s');
  await mesh.run(store.putMany(keys.map((key) => [key, 0])));
  return { mesh, client, store, keys };
}

test('a warm operation is one request, which no node passes on', async () => {
  const { mesh, client, store, keys } = await warmClient();
  const callers = [client, ...Array.from({ length: mesh.size }, (_, index) => mesh.node(index))];
  const [fromClient, ...fromNodes] = callers.map(({ rpc }) => vi.spyOn(rpc, 'request'));
  for (const key of keys) {
    await mesh.run(store.put(key, 1));
    await mesh.run(store.get(key));
  }
  const sent = (spy) => spy.mock.calls.map(([, method]) => method);
  expect(sent(fromClient)).toHaveLength(2 * keys.length);
  expect(fromNodes.flatMap(sent).filter((method) => sent(fromClient).includes(method))).toEqual([]);
});

test('a warm read takes one round trip, and a warm write two', async () => {
  const { mesh, store, keys } = await warmClient();
  const roundTrips = async (call) => {
    const startedAt = mesh.world.now;
    await mesh.run(call);
    return (mesh.world.now - startedAt) / 40;
  };
  for (const key of keys) {
    expect(await roundTrips(() => store.get(key))).toBeCloseTo(1, 1);
    expect(await roundTrips(() => store.put(key, 1))).toBeCloseTo(2, 1);
  }
});
