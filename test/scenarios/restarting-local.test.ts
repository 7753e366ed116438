// Workers that share a data folder with `local: true`, on real sockets and disks.
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { launchNode } from '../../src/node/launch.ts';
import { nodeConfig } from '../../src/node/options.ts';
import { LocalFolder } from '../../src/platform/local-folder.ts';
import { realSurroundings } from '../../src/platform/surroundings.ts';
import { scratchFolder, secret } from '../ports/sides.ts';
import { closedAfterTest, eventually, startNode, statusBecomes } from '../support/in-process.ts';
import { Sandbox } from '../support/processes.ts';

const rows = Array.from({ length: 300 }, (_, index) => [`key-${index}`, index]);
const worker = (dataDir, options = {}) => createWorker({ dataDir, ...options }).then(closedAfterTest);
const workers = (count, start) => Promise.all(Array.from({ length: count }, start));
const closeAll = (nodes) => Promise.all(nodes.map((node) => node.close()));
const ids = (nodes) => nodes.map(({ id }) => id).sort();
const subfolders = (dataDir) => readdirSync(dataDir).filter((name) => /^\d+$/.test(name));

/** As `createNode`, but with a quarter of the shards, since these tests move them all again and again. */
function createWorker(options) {
  const config = nodeConfig({ secret, seeds: [], local: true, ...options }, realSurroundings);
  return launchNode({ ...config, settings: { ...config.settings, tuning: { initialShards: 8, shardsPerNode: 2 } } });
}

async function expectRows(node) {
  expect(await node.store('rows').getMany(rows.map(([key]) => key))).toEqual(rows.map(([, value]) => value));
}

async function filled(count, start) {
  const nodes = await workers(count, start);
  await nodes[0].store('rows').putMany(rows);
  await statusBecomes(nodes[0], { nodes: count, underReplicated: 0 });
  return nodes;
}

async function expectOnly(nodes, dataDir) {
  await eventually(() => expect(subfolders(dataDir)).toHaveLength(nodes.length));
  await eventually(async () => expect(ids(await nodes[0].members())).toEqual(ids(nodes)));
}

function site({ onTestFinished }) {
  const box = new Sandbox();
  const started = [];
  onTestFinished(() => closeAll(started).then(() => box.close()));
  const dataDir = join(box.folder, 'data');
  const start = async () => {
    const node = await createWorker({ secret: box.secret, dataDir });
    started.push(node);
    return node;
  };
  return { box, dataDir, start };
}

async function reloadOneByOne(count, context) {
  const { dataDir, start } = site(context);
  const nodes = await filled(count, start);
  for (const [index, old] of [...nodes].entries()) {
    nodes[index] = await start();
    // The worst moment for the old one to go is when the new one has got its votes.
    await statusBecomes(old, { underReplicated: 0 });
    await old.close();
    await nodes[index].store('rows').putMany(rows);
  }
  await expectOnly(nodes, dataDir);
  await expectRows(nodes[0]);
}

// Its write waits for a stand-in, whose start takes a hundred turns of the event loop, so it shares that with no other mesh.
test('a lone worker is reloaded, and the mesh keeps serving', (context) => reloadOneByOne(1, context));

// These mostly wait out the time for which a subfolder is kept, so they do it side by side.
describe.concurrent('the mesh keeps serving, and ends with a subfolder for each worker', () => {
  test.for([2, 4])('when %i workers are reloaded one by one', reloadOneByOne);

  test('when one worker starts where four ran, and is killed while it takes their data over', async (context) => {
    const { box, dataDir, start } = site(context);
    await closeAll(await filled(4, start));
    const killed = box.start(['serve', '--local', '--data-dir', dataDir]);
    await killed.printed(/Draining a subfolder/, 'stderr');
    await killed.kill();
    const alone = await start();
    await expectRows(alone);
    await expectOnly([alone], dataDir);
    await alone.close();
    await expectRows(await start());
  });
});

test('workers that start one after the other each get their own subfolder back', async () => {
  const dataDir = scratchFolder();
  const before = await filled(3, () => worker(dataDir));
  await closeAll(before);
  const after = [await worker(dataDir), await worker(dataDir), await worker(dataDir)];
  expect(ids(after)).toEqual(ids(before));
  await expectRows(after[2]);
});

test('with subfolder 0 gone, the data of the others is taken first and nobody founds', async () => {
  const dataDir = scratchFolder();
  const founder = await worker(dataDir);
  const others = await workers(2, () => worker(dataDir));
  await founder.store('rows').putMany(rows);
  await statusBecomes(founder, { survivesCrash: true });
  await closeAll([founder, ...others]);
  rmSync(join(dataDir, '0'), { recursive: true });
  mkdirSync(join(dataDir, 'removed'));
  expect(ids(await workers(2, () => worker(dataDir)))).toEqual(ids(others));
  await expectRows(await worker(dataDir));
  expect(existsSync(join(dataDir, 'removed'))).toBe(false);
});

test('a worker waits for its turn, says so, and can give up', async () => {
  const dataDir = scratchFolder();
  const lock = await (await LocalFolder.open(dataDir)).tryLock();
  await expect(worker(dataDir, { timeoutMs: 50 })).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  await expect(worker(dataDir, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ name: 'TimeoutError' });
  const reasons = [];
  await worker(dataDir, { onWaiting: (reason) => reasons.push(reason) && lock.close() });
  expect(reasons[0]).toContain('Waiting for another worker');
});

test('a port in listen goes to the first worker, and the next takes a free one', async () => {
  const dataDir = scratchFolder();
  const first = await worker(dataDir);
  const second = await worker(dataDir, { listen: first.address });
  await first.close();
  expect(second.address).not.toBe(first.address);
  expect((await worker(dataDir, { listen: first.address })).address).toBe(first.address);
});

test('a worker with the wrong secret is told so, and leaves the folder to the others', async () => {
  const dataDir = scratchFolder();
  const first = await worker(dataDir);
  await expect(worker(dataDir, { secret: `not ${secret}` })).rejects.toMatchObject({ code: 'UNAUTHORIZED' });
  await expectOnly([first, await worker(dataDir)], dataDir);
});

test('the folder of a plain node is refused, since workers would found a second mesh inside it', async () => {
  const dataDir = scratchFolder();
  await (await startNode({ dataDir })).close();
  await expect(worker(dataDir)).rejects.toThrow('made without `local`');
});
