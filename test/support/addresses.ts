import { randomInt } from 'node:crypto';
import { freeAddresses } from '../../src/cli/free-addresses.ts';

const portsPerWorker = 500;
const firstPort = 10_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 40) * portsPerWorker;
let turn = randomInt(portsPerWorker);

/**
 * Addresses that stay free while a node is down. They lie below the range from which the system deals ports out, and
 * each worker has its own, so no connection or node of another test can take one meanwhile.
 */
export function reservedAddresses(count: number): Promise<string[]> {
  const preferred = Array.from({ length: count }, () => `127.0.0.1:${firstPort + (turn++ % portsPerWorker)}`);
  return freeAddresses(count, preferred);
}
