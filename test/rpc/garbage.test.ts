import { expect, test } from 'vitest';
import { encode, string, uint } from '../../src/core/codec.ts';
import { limits } from '../../src/core/limits.ts';
import { echo, servers } from './echo.ts';

function frame(kind: number, message: number, ...body: Uint8Array[]) {
  const content = Buffer.concat([Buffer.of(kind, 1), encode(uint, message), ...body]);
  return Buffer.concat([lengthOf(content.length), content]);
}

function lengthOf(size: number) {
  return Buffer.from(Uint32Array.of(size).buffer);
}

const texts = (...all: string[]) => all.map((text) => encode(string, text));
const hello = (version = 1) =>
  frame(0, version, Buffer.of(1), ...texts('raw', '', '', 'life'), encode(uint, 0), ...texts(''));
const request = frame(1, echo.id, encode(string, 'a whole request'));

/** Writes bytes to a node that is serving another, and reports what came back within the time. */
async function send(bytes: Uint8Array[], waitMs = 100) {
  const { world, a, b, c, outcome } = await servers();
  await outcome(a.rpc.call(b.self, echo, 'before'));
  const connection = await world.run(c.transport.connect(b.self.address, new AbortController().signal));
  const seen = { text: '', closed: false };
  connection.attach({
    data: (data) => {
      seen.text += data;
    },
    drain() {},
    closed: () => {
      seen.closed = true;
    },
  });
  for (const piece of bytes) {
    connection.write(piece);
    await world.runFor(10);
  }
  await world.runFor(waitMs);
  expect(await outcome(a.rpc.call(b.self, echo, 'after'))).toBe('after');
  return { ...seen, handled: b.handled.slice(1, -1) };
}

test('frames made by hand are served, so the faults below are what closes the connection', async () => {
  const pieces = [hello(), request.subarray(0, 2), request.subarray(2, 9), request.subarray(9)];
  expect(await send(pieces)).toMatchObject({ closed: false, handled: ['a whole request'] });
});

test('another protocol version is refused with the cause', async () => {
  expect(await send([hello(2)])).toMatchObject({ closed: true, text: expect.stringContaining('versions 2 and 1') });
});

test.each([
  ['text', [Buffer.from('GET / HTTP/1.1\r\n\r\n')]],
  ['a request before the hello', [request]],
  ['a hello that is cut short', [frame(0, 1, Buffer.of(1, 200))]],
  ['a second hello', [hello(), hello()]],
  ['an empty frame', [hello(), lengthOf(0)]],
  ['a frame that is too large', [hello(), lengthOf(limits.maxFrameBytes + 1)]],
  ['an unknown kind of frame', [hello(), frame(99, 0)]],
  ['a body that runs into the next frame', [hello(), Buffer.concat([frame(1, echo.id, Buffer.of(9)), request])]],
])('%s closes that connection, and nothing else notices', async (_, bytes) => {
  expect(await send(bytes)).toMatchObject({ closed: true, handled: [] });
});

test.each([
  ['says nothing', [], 6000],
  ['stops inside its hello', [hello().subarray(0, 8)], 6000],
  ['stops inside a later frame', [hello(), request.subarray(0, 8)], 70_000],
])('a connection that %s is closed in the end', async (_, bytes, waitMs) => {
  expect(await send(bytes, waitMs)).toMatchObject({ closed: true, handled: [] });
});

test('random bodies under every kind of frame never stop the node', async () => {
  const { world } = await servers({ seed: 9 });
  for (let round = 0; round < 200; round++) {
    const body = Buffer.from(world.random.hex(2 * world.random.below(12)), 'hex').map((byte) => byte % 4);
    const message = [1, 2, 3, 10, 11, 12][world.random.below(6)];
    expect((await send([hello(), frame(1 + world.random.below(6), message, body)])).handled).toEqual([]);
  }
});

test('a notice with the id of a method does not run it, since nobody would hear of its failure', async () => {
  expect(await send([hello(), frame(4, echo.id, encode(string, 'no notice'))])).toMatchObject({ handled: [] });
});
