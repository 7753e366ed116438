import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { freeAddresses } from '../../src/cli/free-addresses.ts';
import { connect, createNode } from '../../src/index.ts';
import { Sandbox } from '../support/processes.ts';

test('the secret is rotated under load, one node at a time, and no operation fails', async () => {
  const sandbox = new Sandbox();
  const [old, fresh] = [sandbox.secret, 'n'.repeat(32)];
  const seeds = await freeAddresses(3);
  const start = (index: number, secret?: string) =>
    createNode({ secret, seeds, listen: seeds[index], dataDir: join(sandbox.folder, `${index}`) });
  const nodes = await Promise.all(seeds.map((_, index) => start(index, old)));
  const client = await connect({ seeds, secret: [fresh, old] });
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await Promise.all([client, ...nodes].map((one) => one.close()));
    await sandbox.close();
  });

  let count = 0;
  let isRotating = true;
  const load = (async () => {
    const counters = client.store('counters');
    while (isRotating) {
      expect(await counters.increment(`key ${count % 16}`)).toBe(Math.floor(count / 16) + 1);
      count++;
    }
  })();
  const roll = async () => {
    for (const index of nodes.keys()) {
      const before = count;
      await nodes[index].close();
      nodes[index] = await start(index);
      const isDone = async () => count > before && (await client.status()).survivesCrash;
      await Promise.race([load, expect.poll(isDone, { timeout: 60_000, interval: 250 }).toBe(true)]);
    }
  };

  vi.stubEnv('WEFTNET_SECRET', `${fresh}\n${old}`);
  await roll();
  writeFileSync(join(sandbox.folder, 'secret'), `${fresh}\r\n`);
  vi.stubEnv('WEFTNET_SECRET', '');
  vi.stubEnv('WEFTNET_SECRET_FILE', join(sandbox.folder, 'secret'));
  await roll();
  isRotating = false;
  await load;
  await expect(connect({ seeds, secret: old })).rejects.toMatchObject({ code: 'UNAUTHORIZED' });
});
