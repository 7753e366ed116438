import keyvTestSuite, { keyvIteratorTests } from '@keyv/test-suite';
import Keyv from 'keyv';
import * as vitest from 'vitest';
import { KeyvWeftnet } from '../../src/keyv/index.ts';
import { createTestnet } from '../../src/testnet/index.ts';

const { afterAll, expect, test } = vitest;
const net = await createTestnet({ size: 1 });
const [node] = net.nodes;
afterAll(() => net.close());

keyvTestSuite(vitest, Keyv, () => new KeyvWeftnet(node));
keyvIteratorTests(vitest, Keyv, () => new KeyvWeftnet(node));

test('the mesh itself expires an entry, whatever TTL Keyv passes on', async () => {
  const keyv = new Keyv({ store: new KeyvWeftnet(node, { name: 'cache' }), throwOnErrors: true });
  const entry = () => node.store('cache').getEntry('keyv:k');
  await keyv.set('k', 1, 60_000);
  expect((await entry()).expiresAt).toBeGreaterThan(Date.now());
  await keyv.set('k', 1, Number.POSITIVE_INFINITY);
  expect((await entry()).expiresAt).toBeUndefined();
  await keyv.set('k', 1, -1);
  expect(await entry()).toBeUndefined();
});

test("one Keyv never clears another's entries through an adapter that they share", async () => {
  const store = new KeyvWeftnet(node, { name: 'shared' });
  const first = new Keyv({ store });
  first.namespace = 'first';
  await first.set('k', 1);
  await first.clear();
  expect(await first.get('k')).toBeUndefined();

  const second = new Keyv({ store, namespace: 'second' });
  await second.set('k', 2);
  const errors = [];
  first.on('error', (error) => errors.push(error.message));
  await first.clear();
  expect(errors).toEqual([expect.stringContaining('Give each its own')]);
  expect(await second.get('k')).toBe(2);
});

test('a node that was not awaited is refused', () => {
  expect(() => new KeyvWeftnet(Promise.resolve(node))).toThrow('await createNode()');
});
