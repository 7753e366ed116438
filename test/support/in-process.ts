// Real nodes and clients inside the test's own process. Each is closed when its test ends.
import { expect, onTestFinished, vi } from 'vitest';
import { connect, createNode } from '../../src/index.ts';
import { createTestnet } from '../../src/testnet/index.ts';
import { secret } from '../ports/sides.ts';

export function closedAfterTest<T extends { close(): Promise<void> }>(opened: T): T {
  onTestFinished(() => opened.close());
  return opened;
}

export const startNode = (options = {}) =>
  createNode({ secret, listen: '127.0.0.1:0', seeds: [], dataDir: null, ...options }).then(closedAfterTest);

export const startClient = (options) => connect({ secret, ...options }).then(closedAfterTest);

export const startTestnet = (size) => createTestnet({ size }).then(closedAfterTest);

/** Repeats a check until it passes, with patience for a busy machine. */
export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 200 });

export const statusBecomes = (asker, wanted) =>
  eventually(async () => expect(await asker.status()).toMatchObject(wanted));
