import { expect, test } from 'vitest';
import { World } from '../../src/sim/world/world.ts';
import { never, record, serve } from './sides.ts';

const seeds = Array.from({ length: 40 }, (_, seed) => seed);
const bytes = (text) => Buffer.from(text);

/** Machine a is connected to machine b, 10 ms away. */
async function pair(options = {}) {
  const world = new World({ seed: 1, latencyMs: 10, ...options });
  const [a, b] = [world.machine('a'), world.machine('b')];
  const [onA, onB] = [a.boot(), b.boot()];
  const served = await serve(onB.transport, 'b:1');
  const [near, far] = await world.run(served.dial(onA.transport));
  return { world, a, b, onA, onB, near, far, atA: record(near), atB: record(far) };
}

test('one seed gives one history, and another seed another', async () => {
  async function history(seed) {
    const { world, onA, near, atB } = await pair({ seed, jitterMs: 5 });
    for (let turn = 0; turn < 100; turn++) {
      await world.run(onA.storage.write([['k', bytes('v')]]));
      near.write(bytes(onA.random.hex(8)));
    }
    await world.run(atB.untilBytes(800));
    return { now: world.now, chunks: atB.events.map(String) };
  }
  const first = await history(1);
  expect(await history(1)).toEqual(first);
  expect(await history(2)).not.toEqual(first);
  expect(first.chunks.length).toBeGreaterThan(100);
});

test('run throws when nothing is left to happen, when its limit passes, and when an event throws', async () => {
  const world = new World({ seed: 1 });
  await expect(world.run(new Promise(() => {}))).rejects.toThrow('no events remain');
  const late = new Promise((resolve) => world.clock.after(500, resolve));
  const [hasty, patient] = [world.run(late, 100).catch(() => world.now), world.run(late).then(() => world.now)];
  expect([await hasty, await patient]).toEqual([100, 500]);
  world.clock.soon(() => JSON.parse('{'));
  await expect(world.runFor(1)).rejects.toThrow(SyntaxError);
});

test('a connect takes a round trip, a write one way, and both follow the latency function', async () => {
  const { world, a, near, atB } = await pair({ latencyMs: (from) => (from === 'a' ? 3 : 40) });
  expect(world.now).toBe(43);
  near.write(bytes('hello'));
  await world.run(atB.untilBytes(5));
  expect([world.now, a.sent]).toEqual([46, { writes: 1, bytes: 5 }]);
});

test('a name resolves to what the table says now', async () => {
  const { world, onA } = await pair();
  expect(await onA.transport.resolve('app:9')).toEqual([]);
  world.network.names.set('app', ['a', 'b']);
  expect(await onA.transport.resolve('app:9')).toEqual(['a:9', 'b:9']);
});

test('a crash ends timers, resets connections and refuses new ones', async () => {
  const { world, b, onA, onB, atA } = await pair();
  const fired = [];
  onB.clock.after(5, () => fired.push('timer'));
  onB.clock.soon(() => fired.push('soon'));
  b.crash();
  await expect(world.run(onA.transport.connect('b:1', never))).rejects.toThrow('refused');
  expect([fired, atA.events]).toEqual([[], ['closed']]);
});

test('a power cut is silent until the machine boots again', async () => {
  const { world, b, onA, far, atA } = await pair();
  far.write(bytes('never left'));
  b.crash({ powerCut: true });
  await expect(world.run(onA.transport.connect('b:1', never))).rejects.toThrow('no events remain');
  expect(atA.events).toEqual([]);
  b.boot();
  await world.runFor(10);
  expect(atA.events).toEqual(['closed']);
});

test('a crash keeps every acknowledged write and some prefix of the others, each whole', async () => {
  const outcomes = new Set();
  for (const seed of seeds) {
    const world = new World({ seed });
    const { storage } = world.machine('a').boot();
    const write = (key) => storage.write([key, 'last'].map((name) => [name, bytes(key)]));
    await world.run(write('0'));
    for (const key of '123') write(key);
    const after = world.machine('a').boot().storage;
    outcomes.add(`${[...'0123'].filter((key) => after.get(key)).join('')} ${after.get('last')}`);
  }
  expect([...outcomes].sort()).toEqual(['0 0', '01 1', '012 2', '0123 3']);
});

test('a disk can be slow, fail, be copied and be wiped', async () => {
  const { world, a, b, onA } = await pair();
  a.disk.writeLatencyMs = 1000;
  await world.run(onA.storage.write([['k', bytes('v')]]));
  expect(world.now).toBeGreaterThan(500);
  a.disk.failing = true;
  await expect(world.run(onA.storage.write([]))).rejects.toMatchObject({ code: 'STORAGE' });
  a.disk.failing = false;
  await expect(world.run(onA.storage.write([]))).rejects.toMatchObject({ code: 'STORAGE' });
  a.copyDiskTo(b);
  a.wipe();
  expect([a, b].map((machine) => machine.boot().storage.get('k'))).toEqual([undefined, bytes('v')]);
});

test('nothing runs during a pause, and then timers and data come in either order', async () => {
  const orders = new Set();
  for (const seed of seeds) {
    const { world, b, onB, near, atB } = await pair({ seed });
    onB.clock.after(50, () => atB.events.push('timer'));
    b.pause();
    for (const piece of ['da', 'ta']) near.write(bytes(piece));
    await world.runFor(1000);
    expect(atB.events).toEqual([]);
    b.resume();
    await world.runFor(1);
    orders.add(atB.events.join());
  }
  expect([...orders].sort()).toEqual(['data,timer', 'timer,data']);
});

test('a suspended machine loses monotonic time but not wall time, and its timers are late by as much', async () => {
  const { world, b, onB } = await pair();
  const { clock } = onB;
  const [now, wall] = [clock.now(), clock.wall()];
  const timer = new Promise((resolve) => clock.after(50, resolve));
  b.pause({ suspend: true });
  await world.runFor(1000);
  b.resume();
  await world.run(timer);
  expect([Math.round(clock.now() - now), clock.wall() - wall]).toEqual([50, 1050]);
});

test('a clock can drift, and its wall time can jump', async () => {
  const { world, b, onB } = await pair();
  const [start, now, wall] = [world.now, onB.clock.now(), onB.clock.wall()];
  b.setClockRate(2);
  b.jumpWallClock(-5000);
  await world.run(new Promise((resolve) => onB.clock.after(100, resolve)));
  expect([world.now - start, onB.clock.now() - now, onB.clock.wall() - wall]).toEqual([50, 100, -4900]);
});

test('a blocked direction holds its bytes until it heals, and lets no connection form', async () => {
  const { world, onA, near, far, atA, atB } = await pair();
  world.block('a', 'b');
  near.write(bytes('held '));
  far.write(bytes('free'));
  await expect(world.run(onA.transport.connect('b:1', never))).rejects.toThrow('no events remain');
  expect([atA.text(), atB.text()]).toEqual(['free', '']);
  world.heal();
  near.write(bytes('in order'));
  near.close();
  await world.run(atB.until('closed'));
  expect(atB.text()).toBe('held in order');
});

test('dropped connections lose what was under way, and both ends hear of it', async () => {
  const { world, a, near, atA, atB } = await pair();
  near.write(bytes('lost'));
  a.dropConnections('b');
  await world.runFor(100);
  expect([atA.events, atB.events]).toEqual([['closed'], ['closed']]);
});
