import { expect, test } from 'vitest';
import { findMethod } from '../../src/shards/routing/protocol.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { oneShard } from '../faults/one-shard.ts';

test('a cold client with a thousand calls asks the directory fewer questions than there are shards', async () => {
  const mesh = await simulate({ nodes: 3, seed: 1 });
  await mesh.run(mesh.node(0).store('rows').put('first', 1));
  await mesh.runFor({ seconds: 3 });
  const client = await mesh.client();
  let questions = 0;
  const call = client.rpc.call.bind(client.rpc);
  client.rpc.call = (to, method, ...rest) => {
    if (method === findMethod) questions++;
    return call(to, method, ...rest);
  };
  await mesh.run(Promise.all(Array.from({ length: 1000 }, (_, index) => client.store('rows').get(`key-${index}`))));
  expect(questions).toBeGreaterThan(0);
  expect(questions).toBeLessThan((await mesh.run(client.status())).shards);
});

test('a crowd whose place cannot be looked up holds up no caller for another', async () => {
  const mesh = await simulate({ nodes: 3, seed: 1 });
  await mesh.runFor({ seconds: 3 });
  const client = await mesh.client();
  const call = client.rpc.call.bind(client.rpc);
  client.rpc.call = (to, method, place, ...rest) =>
    method === findMethod && place.endsWith('lost') ? new Promise(() => {}) : call(to, method, place, ...rest);
  for (let left = 1000; left > 0; left--) client.lookup('lost').catch(() => {});
  await mesh.runFor(100);
  expect(await mesh.run(client.lookup('sound', { timeoutMs: 1500 }))).toHaveProperty('owner');
});

test('a client whose calls are all brief still finds a shard after every voter that it knew has fallen silent', async () => {
  const { mesh, all } = await oneShard();
  const client = await mesh.client();
  const store = client.store('rows');
  await mesh.run(store.put('key', 1));
  for (const old of all) {
    await mesh.add();
    await mesh.run(old.drain());
    mesh.crash(old, { powerCut: true });
  }
  await mesh.runFor({ seconds: 10 });
  await mesh.run(client.status());
  const read = () => mesh.run(store.get('key', { timeoutMs: 400 }).catch(({ code }) => code));
  const outcomes = [];
  while (outcomes.length < 20 && !outcomes.includes(1)) outcomes.push(await read());
  expect(outcomes).toContain(1);
});
