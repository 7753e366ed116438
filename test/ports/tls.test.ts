import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import net from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../src/core/address.ts';
import { deriveKey } from '../../src/platform/tls-keys.ts';
import { maxHandshakes } from '../../src/platform/tls-listener.ts';
import { TlsTransport } from '../../src/platform/tls-transport.ts';
import { never, record, runScript, scratchFolder, secret, serve } from './sides.ts';

const transport = new TlsTransport([secret]);
const hasIpv6 = Object.values(networkInterfaces()).some((list) => list.some(({ address }) => address === '::1'));

async function listenOnLoopback(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

function plainSocket(address) {
  const socket = net.connect(parseAddress(address)).on('error', () => {});
  onTestFinished(() => void socket.destroy());
  return Object.assign(socket.resume(), { ended: new Promise((resolve) => socket.on('close', resolve)) });
}

test('an impostor with a trusted certificate is refused, even with certificate checks turned off', async () => {
  const extensions = [
    { name: 'basicConstraints', cA: true },
    { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] },
  ];
  const pems = await generate([{ name: 'commonName', value: 'impostor' }], { algorithm: 'sha256', extensions });
  const trusted = join(scratchFolder(), 'trusted.pem');
  writeFileSync(trusted, pems.cert);
  const impostor = tls.createServer({ key: pems.private, cert: pems.cert }, (socket) => socket.on('error', () => {}));
  const address = await listenOnLoopback(impostor);
  const output = await runScript(
    `import tls from 'node:tls';
     import { TlsTransport } from 'src/platform/tls-transport.ts';
     const ordinary = tls.connect(${JSON.stringify(parseAddress(address))}, () => {
       console.log('ordinary client trusts it:', ordinary.authorized);
       ordinary.destroy();
       new TlsTransport(['${secret}']).connect('${address}', new AbortController().signal)
         .then((connection) => { console.log('let in'); connection.close(); }, (error) => console.log(error.code));
     });`,
    { env: { NODE_EXTRA_CA_CERTS: trusted, NODE_TLS_REJECT_UNAUTHORIZED: '0' } },
  );
  expect(output.split('\n')).toEqual(['ordinary client trusts it: true', 'UNAUTHORIZED']);
});

test('a client without the key gets no connection, even if it knows the identity', async () => {
  const served = await serve(transport, '127.0.0.1:0');
  const guess = () => ({ identity: deriveKey(secret).identity, psk: Buffer.alloc(32) });
  for (const options of [{}, { pskCallback: guess }, { pskCallback: guess, maxVersion: 'TLSv1.2' }]) {
    const socket = tls.connect({ ...parseAddress(served.address), rejectUnauthorized: false, ...options });
    await expect(once(socket, 'secureConnect')).rejects.toThrow();
  }
  expect(served.accepted).toEqual([]);
});

test('while a secret rotates, any two that share one can talk', async () => {
  const [old, fresh] = [secret, `${secret}, renewed`];
  const stages = [[old], [old, fresh], [fresh, old], [fresh]];
  for (const serverSecrets of stages) {
    const served = await serve(new TlsTransport(serverSecrets), '127.0.0.1:0');
    for (const clientSecrets of stages) {
      const outcome = await served.dial(new TlsTransport(clientSecrets)).then(
        () => 'connected',
        (error) => error.code,
      );
      expect(outcome).toBe(clientSecrets.some((one) => serverSecrets.includes(one)) ? 'connected' : 'UNAUTHORIZED');
    }
  }
});

test.each([
  ['resets', (socket) => socket.once('data', () => socket.resetAndDestroy())],
  ['hangs up', (socket) => socket.resume().end()],
  ['speaks HTTP', (socket) => socket.resume().end('HTTP/1.1 400 Bad Request\r\n\r\n')],
])('a server that %s is UNAVAILABLE, and not a wrong secret', async (_what, behave) => {
  const address = await listenOnLoopback(net.createServer((socket) => behave(socket.on('error', () => {}))));
  await expect(transport.connect(address, never)).rejects.toMatchObject({ code: 'UNAVAILABLE' });
});

test('garbage, silence and a slow drip are closed, and a member notices nothing', async () => {
  const served = await serve(transport, '127.0.0.1:0');
  const [near, far] = await served.dial(transport);
  const [garbage, silent, dripping] = [1, 2, 3].map(() => plainSocket(served.address));
  garbage.write('GET / HTTP/1.1\r\n\r\n');
  dripping.write(Buffer.from([22, 3, 1, 0x3f, 0xff]));
  const drip = setInterval(() => dripping.write('\x01'), 100);
  await Promise.all([garbage.ended, silent.ended, dripping.ended]).finally(() => clearInterval(drip));
  const heard = record(far);
  near.write(Buffer.from('fine'));
  await heard.untilBytes(4);
  expect(served.accepted).toHaveLength(1);
});

test('a crowd of silent connections loses its oldest and locks no member out, and close drops the rest', async () => {
  const served = await serve(transport, '127.0.0.1:0');
  const crowd = [];
  while (crowd.length < maxHandshakes) {
    crowd.push(plainSocket(served.address));
    await once(crowd.at(-1), 'connect');
  }
  await served.dial(transport);
  await crowd[0].ended;
  expect(crowd.at(-1).destroyed).toBe(false);
  await served.listener.close();
  await Promise.all(crowd.map((socket) => socket.ended));
});

test('a reset in the middle of a connection comes out as a close', async () => {
  const served = await serve(transport, '127.0.0.1:0');
  const legs = [];
  const proxy = net.createServer((inbound) => {
    const outbound = net.connect(parseAddress(served.address));
    legs.push(inbound, outbound);
    inbound.pipe(outbound).pipe(inbound);
  });
  const near = await transport.connect(await listenOnLoopback(proxy), never);
  await expect.poll(() => served.accepted.length).toBe(1);
  const atNear = record(near);
  for (const leg of legs) leg.on('error', () => {}).resetAndDestroy();
  await atNear.until('closed');
  await record(served.accepted[0]).until('closed');
  expect(atNear.events).toEqual(['closed']);
});

test.runIf(hasIpv6)('listens and connects on IPv6', async () => {
  const served = await serve(transport, '[::1]:0');
  const [near] = await served.dial(transport);
  expect(served.address).toMatch(/^\[::1\]:\d+$/);
  expect(near.localHost).toBe('::1');
});

test('resolves a name through the system', async () => {
  expect(await transport.resolve('localhost:81')).toContain('127.0.0.1:81');
});

test('cluster workers never share a port, and exit by themselves once they close', async () => {
  const output = await runScript(`
    import cluster from 'node:cluster';
    import { once } from 'node:events';
    import { TlsTransport } from 'src/platform/tls-transport.ts';
    if (cluster.isPrimary) {
      const first = cluster.fork({ ADDRESS: '127.0.0.1:0' });
      const [ADDRESS] = await once(first, 'message');
      const second = cluster.fork({ ADDRESS });
      console.log((await once(second, 'message'))[0]);
      for (const worker of [first, second]) worker.send('stop');
    } else {
      const listening = new TlsTransport(['${secret}']).listen(process.env.ADDRESS, () => {});
      const listener = await listening.catch((error) => ({ address: error.message, close() {} }));
      process.send(listener.address);
      await once(process, 'message');
      await listener.close();
      cluster.worker.disconnect();
    }`);
  expect(output).toContain('the port is in use');
});

test('a connection with many small writes waiting leaves the event loop its turns', async () => {
  const served = await serve(transport, '127.0.0.1:0');
  const [near, far] = await served.dial(transport);
  const [pieces, pieceBytes] = [40, 1000];
  for (let left = pieces; left > 0; left--) await new Promise((done) => near.write(Buffer.alloc(pieceBytes), done));
  const readInTurn = [0];
  await new Promise((resolve) => {
    let bytes = 0;
    const data = ({ length }) => {
      // Each piece takes longer than a connection's share of a turn.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 6);
      if (readInTurn.at(-1) === 0) setImmediate(() => readInTurn.push(0));
      readInTurn[readInTurn.length - 1] += length;
      bytes += length;
      if (bytes === pieces * pieceBytes) resolve(undefined);
    };
    far.attach({ data, drain() {}, closed() {} });
  });
  expect(Math.max(...readInTurn)).toBeLessThan(8 * pieceBytes);
});
