// All in the simulator, so that an address made up here leads nowhere.
import { expect, test } from 'vitest';
import { decode, encode } from '../../src/core/codec.ts';
import { WeftnetError } from '../../src/core/errors.ts';
import { silentLogger } from '../../src/core/tasks.ts';
import { simulate } from '../../src/sim/mesh.ts';
import { tuning } from '../operations/support.ts';
import { all, rows } from '../ordered/support.ts';
import { Fuzzer, rounds, seed } from './fuzz.ts';

const asGiven = {
  preencode(state, bytes) {
    state.end += bytes.length;
  },
  encode(state, bytes) {
    state.start += bytes.copy(state.buffer, state.start);
  },
};

const routesOf = (node) => node.rpc.handlers.routes.filter(Boolean);

/** A mesh that has done a little of everything, with the bodies of the messages that its first node got. */
async function busyMesh() {
  const stops = [];
  const logger = () => ({ ...silentLogger, error: ({ err }) => stops.push(err.stack) });
  const mesh = await simulate({ nodes: 3, seed, tuning, logger, handlers: { echo: (_call, value) => value } });
  const heard = new Map();
  for (const route of routesOf(mesh.node(0))) {
    const { message, handler } = route;
    heard.set(message.name, []);
    route.handler = (body, ...rest) => {
      heard.get(message.name).push(encode(message.body, body));
      return handler(body, ...rest);
    };
  }
  const client = await mesh.client();
  await mesh.run(async () => {
    const watch = await client.store('users').watch();
    for (const store of [client.store('users'), client.ordered('news')]) {
      await store.putMany(rows(0, 40), { ttlMs: 600_000 });
      for (const [key] of rows(0, 8)) {
        await store.get(key);
        await store.delete(key);
        await store.increment(key, 1, { fence: 1 });
        await store.getOrLoad(`${key} loaded`, () => 1);
        await client.call(key, 'echo', 1);
        await client.broadcast(key, 1);
      }
      await all(store.scan());
    }
    await watch.close();
    await all(client.files.read((await client.files.add(Buffer.from('a file'))).id));
    await mesh.node(1).objects.publish('an object');
    await client.objects.locate('an object');
    await client.status();
  });
  return { mesh, client, stops, heard: new Map([...heard].map(([name, bodies]) => [name, [...bodies]])) };
}

function parses(message, bytes) {
  try {
    return Boolean([decode(message.body, bytes)]);
  } catch {
    return false;
  }
}

/** A real body where one was heard, and otherwise noise that happens to parse. */
function bodyFor(message, heard, fuzzer) {
  let bytes = fuzzer.pick(heard.get(message.name));
  while (!bytes || !parses(message, bytes)) bytes = fuzzer.bytes(60);
  return bytes;
}

/** Resolves to the error, if there was one. */
async function send({ mesh, client }, message, bytes) {
  const raw = { ...message, body: asGiven };
  const to = { id: mesh.node(0).id, address: mesh.node(0).address };
  if (!message.answer) client.rpc.notify(to, raw, bytes);
  const sent = message.answer ? client.rpc.call(to, raw, bytes, 200) : client.runtime.tasks.sleep(20);
  return mesh.run(sent.then(() => undefined).catch((error) => error));
}

/** Undefined where the twisted body cannot even be encoded. */
function twisted(message, sound, fuzzer) {
  try {
    return encode(message.body, fuzzer.twist(decode(message.body, sound)));
  } catch {
    return undefined;
  }
}

/** These order a node about. Members trust each other, so nonsense that parses may stop the node that obeys it. */
const orders = /^(?:raft\.|recovery\.|bucket\.absorb|operations\.(?:enterEra|drain))/;

test('no message, however spoilt, reaches the host process, and only an order that parses can stop a node', async () => {
  const fuzzer = new Fuzzer();
  let busy = await busyMesh();
  const messages = routesOf(busy.mesh.node(0)).map(({ message }) => message);
  expect(messages.length).toBeGreaterThan(70);

  async function bombard(message, isWanted) {
    for (let round = 0; round < rounds(12) && busy.stops.length === 0; round++) {
      const sound = bodyFor(message, busy.heard, fuzzer);
      const bytes = (fuzzer.below(2) && twisted(message, sound, fuzzer)) || fuzzer.spoil(sound);
      const error = isWanted(bytes) && (await send(busy, message, bytes));
      if (error) expect(error).toBeInstanceOf(WeftnetError);
    }
  }

  for (const message of messages) {
    await bombard(message, (bytes) => !orders.test(message.name) || !parses(message, bytes));
    expect(busy.stops, message.name).toEqual([]);
  }
  await busy.mesh.runFor(10_000);
  expect(busy.stops).toEqual([]);

  for (const message of messages.filter(({ name }) => orders.test(name))) {
    await bombard(message, () => true);
    if (busy.stops.length > 0) busy = await busyMesh();
  }
});
