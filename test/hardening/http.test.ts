import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../src/core/address.ts';
import { limits } from '../../src/core/limits.ts';
import { serveHttp } from '../../src/http/index.ts';
import { maxHeldBytes } from '../../src/http/intake.ts';
import { maxPipelined } from '../../src/http/listener.ts';
import { createTestnet } from '../../src/testnet/index.ts';
import { authorization, open, send, token } from '../http/support.ts';
import { eventually } from '../support/in-process.ts';
import { Fuzzer, rounds } from './fuzz.ts';

const net = await createTestnet({ size: 1 });
const [node] = net.nodes;
const { address } = await serveHttp(node, { listen: '127.0.0.1:0', token });
afterAll(() => net.close());

/** All that comes back until the server closes the connection. */
async function exchange(request: string) {
  const socket = connect(parseAddress(address));
  socket.write(request, 'latin1');
  return text(socket).catch(() => '');
}

test('no spoilt path, query, header or body is answered as a bug', async () => {
  const { id } = await node.files.add(Buffer.from('a small file'));
  const samples = [
    [
      'PUT',
      'records/fuzz/a%20key?type=json&ttlMs=9000',
      'If-None-Match',
      '"1", W/"2"',
      '{"a":[1e3,{"$bytes":"AQID"}]}',
    ],
    ['PUT', 'records/sorted/k?ordered=1', 'Content-Type', 'application/json', '{"$date":"2024-01-31T12:00:00Z"}'],
    ['GET', 'records/fuzz/a%20key?timeoutMs=9000', 'If-Match', '"1", *', ''],
    ['GET', 'records/sorted?gte=a&lt=z&prefix=k&limit=3&reverse', 'Accept', '*/*', ''],
    ['DELETE', 'records/sorted/k', 'If-Match', '"3"', ''],
    ['GET', `files/${id}`, 'Range', 'bytes=2-10', ''],
    ['POST', 'files?copies=1', 'Expect', '100-continue', 'bytes'],
    ['GET', 'trace?overlay=skip-graph&name=sorted&key=k', 'Accept', '*/*', ''],
    ['GET', 'lookup/a/key', 'Host', 'localhost:80', ''],
  ];
  const fuzzer = new Fuzzer();
  const statuses = new Set();
  for (let round = 0; round < rounds(250); round++) {
    const parts = [...fuzzer.pick(samples)];
    const at = fuzzer.pick([1, 1, 3, 4]);
    // Node itself refuses control characters and spaces.
    parts[at] = fuzzer
      .spoil(Buffer.from(parts[at]))
      .toString('latin1')
      .replace(/[^!-~\x80-\xff]/g, () => fuzzer.pick([...'%/&=?.9-"']));
    const [method, path, name, value, body] = parts;
    const head = `${name}: ${value}\r\nHost: h\r\nAuthorization: ${authorization}\r\nConnection: close`;
    const answer = await exchange(
      `${method} /v1/${path} HTTP/1.1\r\n${head}\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
    );
    const [, status] = /^HTTP\/1.1 ([2-5]\d\d)/m.exec(answer) ?? [];
    expect(status, JSON.stringify(parts)).toMatch(/^[2-4]|^50[34]/);
    statuses.add(status);
  }
  expect([...statuses]).toEqual(expect.arrayContaining(['200', '400', '404']));
});

test('a connection that asks for more than it waits for is closed, and one within the limit is served', async () => {
  const probe = 'GET /livez HTTP/1.1\r\nHost: h\r\n';
  const answersTo = async (count) =>
    (await exchange(`${`${probe}\r\n`.repeat(count - 1)}${probe}Connection: close\r\n\r\n`)).split('200 OK').length - 1;
  expect(await answersTo(maxPipelined)).toBe(maxPipelined);
  expect(await answersTo(10 * maxPipelined)).toBeLessThan(2 * maxPipelined);
});

test('values that are begun and never finished fill no more than their share, and free it as they break off', async () => {
  const part = Buffer.alloc(limits.maxValueBytes);
  const uploads = Array.from({ length: maxHeldBytes / part.length + 1 }, () =>
    open(address, 'PUT', '/v1/records/big/k'),
  );
  const breakOff = () => uploads.map(({ sending }) => sending.destroy());
  onTestFinished(() => void breakOff());
  for (const { sending } of uploads) sending.write(part);
  expect((await Promise.any(uploads.map(({ answered }) => answered))).statusCode).toBe(429);
  breakOff();
  await eventually(async () => expect((await send(address, 'PUT', '/v1/records/big/k', part)).status).toBe(200));
});
