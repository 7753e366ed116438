// How `local` workers share a folder, with a stand-in for the node that shows what it was started with.
import { rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { silentLogger } from '../../src/core/tasks.ts';
import { startLocalNode } from '../../src/node/local.ts';
import { openStorage } from '../../src/platform/open-storage.ts';
import { realPorts } from '../../src/platform/ports.ts';
import { runScript, scratchFolder, secret } from './sides.ts';

let births = 0;

async function standIn(settings, { transport, storage }) {
  const listener = await transport.listen(settings.listen, () => {});
  const address = await settings.advertise(listener.address);
  const seeds = await settings.seeds();
  const name = storage.get('name')?.toString() ?? `node ${++births}`;
  const founded = !storage.get('name') && seeds.length === 0 && settings.mayFound !== false;
  await storage.write([['name', Buffer.from(name)]]);
  const close = () => Promise.all([listener.close(), storage.close()]);
  onTestFinished(close);
  return { name, address, founded, settings, close };
}

function worker(folder, settings = {}, start = standIn) {
  const defaults = { listen: '127.0.0.1:0', advertise: (bound) => bound, seeds: () => [], logger: silentLogger };
  return startLocalNode(folder, { ...defaults, ...settings }, realPorts([secret]), start);
}

const workers = (folder, count) => Promise.all(Array.from({ length: count }, () => worker(folder)));
const closeAll = (nodes) => Promise.all(nodes.map((node) => node.close()));
const names = (nodes) => nodes.map(({ name }) => name).sort();

test('of four workers that start at once, one founds, and each has the others as seeds', async () => {
  const nodes = await workers(scratchFolder(), 4);
  expect(nodes.filter(({ founded }) => founded)).toHaveLength(1);
  for (const node of nodes) {
    const others = nodes.filter((other) => other !== node).map(({ address }) => address);
    expect((await node.settings.seeds()).toSorted()).toEqual(others.sort());
  }
});

test('of four processes that start at once, one founds', async () => {
  const script = `
    import { startLocalNode } from 'src/node/local.ts';
    import { realPorts } from 'src/platform/ports.ts';
    await startLocalNode('${scratchFolder()}', { seeds: () => [] }, realPorts(['${secret}']), async (settings, ports) => {
      console.log(settings.mayFound && !ports.storage.get('name'));
      await ports.storage.write([['name', Buffer.from('a')]]);
    });`;
  const outputs = await Promise.all([1, 2, 3, 4].map(() => runScript(script)));
  expect(outputs.sort()).toEqual(['false', 'false', 'false', 'true']);
});

test('with subfolder 0 wiped, the data of the others is taken first and nobody founds', async () => {
  const folder = scratchFolder();
  const [founder, ...others] = [await worker(folder), ...(await workers(folder, 2))];
  await closeAll([founder, ...others]);
  rmSync(join(folder, '0'), { recursive: true });
  expect(names(await workers(folder, 2))).toEqual(names(others));
  expect(await worker(folder)).toMatchObject({ founded: false, settings: { mayFound: false } });
});

test('after a reload has left a spare subfolder, a later start takes those that ran last', async () => {
  const folder = scratchFolder();
  const nodes = [await worker(folder), await worker(folder), await worker(folder)];
  for (const slot of '012') utimesSync(join(folder, slot, 'address'), 1, 1);
  for (const [index, old] of [...nodes].entries()) {
    nodes[index] = await worker(folder);
    await old.close();
  }
  await closeAll(nodes);
  expect(names(await workers(folder, 3))).toEqual(names(nodes));
});

test('a worker that waits is told how many subfolders hold votes', async () => {
  const folder = scratchFolder();
  await closeAll(await workers(folder, 3));
  const reasons = [];
  const alone = await worker(folder, { onWaiting: (reason) => reasons.push(reason) });
  alone.settings.onWaiting('No majority.');
  expect(reasons.at(-1)).toMatch(/^No majority\..*fewer than 3 are running/);
});

test('the others wait while one founds, and the next founds if it fails', async () => {
  const folder = scratchFolder();
  let fail: () => void;
  const failing = worker(folder, {}, async (_settings, { storage }) => {
    await new Promise((resolve) => (fail = resolve));
    await storage.close();
    throw new Error('died');
  });
  await expect.poll(() => fail, { timeout: 30_000 }).toBeDefined();
  await expect(worker(folder, { timeoutMs: 50 })).rejects.toThrow('Waiting for another worker');
  await expect(worker(folder, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ name: 'TimeoutError' });
  const next = worker(folder);
  fail();
  await expect(failing).rejects.toThrow('died');
  expect((await next).founded).toBe(true);
});

test('a port in listen goes to the first worker, and the next takes a free one', async () => {
  const folder = scratchFolder();
  const first = await worker(folder);
  const second = await worker(folder, { listen: first.address });
  await first.close();
  expect(second.address).not.toBe(first.address);
  expect((await worker(folder, { listen: first.address })).address).toBe(first.address);
});

test('the folder of a plain node is refused, since workers would found a second mesh inside it', async () => {
  const folder = scratchFolder();
  await (await openStorage(folder)).close();
  await expect(worker(folder)).rejects.toThrow('made without `local`');
});
