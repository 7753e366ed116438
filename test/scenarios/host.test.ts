// What a node does to the process that it lives in, and what it says when it cannot start there.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../src/core/address.ts';
import { TlsTransport } from '../../src/platform/tls-transport.ts';
import { never, record, scratchFolder, secret } from '../ports/sides.ts';
import { reservedAddresses } from '../support/addresses.ts';
import { startClient, startNode } from '../support/in-process.ts';

const library = new URL('../../dist/index.js', import.meta.url);

test('after close, in the middle of work or of a start, the process prints nothing and ends by itself', async () => {
  const folder = scratchFolder();
  const script = `
    import { connect, createNode } from '${library}';
    const common = { secret: '${secret}', listen: '127.0.0.1:0', seeds: [] };
    const first = await createNode({ ...common, dataDir: 'plain' });
    const seeds = [first.address];
    const all = [
      first,
      await createNode({ ...common, seeds, dataDir: null }),
      await createNode({ ...common, seeds, dataDir: 'workers', local: true }),
      await connect({ secret: common.secret, seeds }),
    ];
    const abandoned = new AbortController();
    const onWaiting = () => abandoned.abort();
    await createNode({ ...common, dataDir: 'waiting', expect: 2, signal: abandoned.signal, onWaiting }).catch(() => {});
    let writes = 0;
    const work = async (one, key) => {
      for (;;) await one.store('rows').put(key, writes++, { timeoutMs: 3_600_000 });
    };
    const working = Promise.allSettled(all.flatMap((one) => [...'abcdefgh'].map((key) => work(one, key))));
    while (writes < 200) await first.store('rows').get('a');
    await Promise.all(all.map((one) => one.close()));
    const codes = (await working).map(({ reason }) => reason.code);
    const timer = setTimeout(() => console.log('Still held by', process.getActiveResourcesInfo()), 2000);
    timer.unref();
    console.log(codes.filter((code) => !['CLOSED', 'OUTCOME_UNKNOWN'].includes(code)), process.listenerCount('SIGTERM'));`;
  writeFileSync(join(folder, 'app.mjs'), script);
  const printed = await promisify(execFile)(process.execPath, ['app.mjs'], { cwd: folder, timeout: 60_000 });
  expect(printed).toEqual({ stdout: '[] 0\n', stderr: '' });
});

test('garbage, a truncated frame and silence each cost their own connection, and nothing else notices', async () => {
  const node = await startNode();
  const store = (await startClient({ seeds: [node.address] })).store('rows');
  const withoutSecret = (bytes) => {
    const socket = connect(parseAddress(node.address)).on('error', () => {});
    socket.resume().write(bytes);
    return once(socket, 'close').catch(() => {});
  };
  const withSecret = async (bytes) => {
    const connection = await new TlsTransport([secret]).connect(node.address, never);
    const heard = record(connection);
    connection.write(bytes);
    await heard.until('closed');
  };
  const inputs = [randomBytes(4096), Buffer.from([200, 0, 0, 0, 0]), Buffer.alloc(0)];
  const closed = Promise.all(inputs.flatMap((bytes) => [withoutSecret(bytes), withSecret(bytes)]));
  await store.put('key', 1);
  await closed;
  expect(await store.get('key')).toBe(1);
  expect(await node.status()).toMatchObject({ nodes: 1, unavailable: 0 });
});

test('a wrong secret, a taken port and a folder in use are each named, and hold nothing afterwards', async () => {
  const [used, fresh] = [scratchFolder(), scratchFolder()];
  const node = await startNode({ dataDir: used });
  const seeds = [node.address];
  const refused = (promise, code, text) =>
    expect(promise).rejects.toMatchObject({ code, message: expect.stringContaining(text) });
  const wrong = { secret: `not ${secret}`, seeds };
  await refused(startClient(wrong), 'UNAUTHORIZED', 'another secret');
  await refused(startNode({ ...wrong, dataDir: fresh }), 'UNAUTHORIZED', 'another secret');
  await refused(startNode({ listen: node.address, dataDir: fresh }), 'INVALID_ARGUMENT', 'port is in use');
  await refused(startNode({ dataDir: used }), 'STORAGE', 'in use by another node');
  expect(await (await startNode({ seeds, dataDir: fresh })).members()).toHaveLength(2);
});

/** Starts a second node, and checks that a client which knows only its advertised address gets to the mesh. */
async function joinAndReach(options) {
  const first = await startNode();
  await first.store('rows').put('key', 1);
  const { address } = await startNode({ seeds: [first.address], ...options });
  expect(await (await startClient({ seeds: [address] })).store('rows').get('key')).toBe(1);
  return address;
}

test('a node that listens on every interface advertises the one that leads to its seeds', async () => {
  expect(await joinAndReach({ listen: '0.0.0.0:0' })).toMatch(/^127\.0\.0\.1:[1-9]/);
});

const hasIpv6 = Object.values(networkInterfaces()).some((list) => list.some(({ address }) => address === '::1'));

test.runIf(hasIpv6)('a node that listens on IPv6 shares a mesh with one on IPv4', async () => {
  expect(await joinAndReach({ listen: '[::1]:0' })).toMatch(/^\[::1\]:[1-9]/);
});

test('a node behind a mapped port is reached at the address that it is told to advertise', async () => {
  const [listen, advertise] = await reservedAddresses(2);
  const proxy = createServer((socket) => pipeline(socket, connect(parseAddress(listen)), socket, () => {}));
  await once(proxy.listen(parseAddress(advertise)), 'listening');
  onTestFinished(() => void proxy.close());
  expect(await joinAndReach({ listen, advertise })).toBe(advertise);
});

test('a node keeps its id and data on a new port, and a copy of its folder is refused while it runs', async () => {
  const [dataDir, copy] = [scratchFolder(), scratchFolder()];
  const before = await startNode({ dataDir });
  await before.store('rows').put('key', 1);
  await before.close();
  const after = await startNode({ dataDir });
  cpSync(dataDir, copy, { recursive: true });
  await expect(startNode({ dataDir: copy })).rejects.toThrow('already running');
  expect(after.id).toBe(before.id);
  expect(await after.store('rows').get('key')).toBe(1);
});
