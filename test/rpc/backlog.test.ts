import { expect, test, vi } from 'vitest';
import { Allowance } from '../../src/rpc/allowance.ts';
import { Backlog } from '../../src/rpc/backlog.ts';
import { WriteWindow } from '../../src/shards/write-window.ts';
import { oneShard } from '../faults/one-shard.ts';

/** An event loop whose time passes only while a request runs, which takes a millisecond. */
function busyNode() {
  const soon = [];
  const node = { now: 0, longestTurnMs: 0, waitsMs: [], refused: 0 };
  const backlog = new Backlog({ now: () => node.now, soon: (run) => soon.push(run) });
  const request = async (sentAt) => {
    const run = () => node.waitsMs.push(node.now++ - sentAt);
    return backlog.mayRun() ? run() : backlog.add(run);
  };
  const turn = async (arrivals) => {
    const beganAt = node.now;
    const refused = ({ code }) => code === 'OVERLOADED' && node.refused++;
    for (let left = arrivals; left > 0; left--) request(beganAt).catch(refused);
    for (const run of soon.splice(0)) run();
    node.longestTurnMs = Math.max(node.longestTurnMs, node.now - beganAt);
    await new Promise(setImmediate);
    return node.now - beganAt;
  };
  return { node, turn };
}

test('a node that is offered five times what it can do keeps turning, and runs only what is still awaited', async () => {
  const { node, turn } = busyNode();
  for (let tookMs = 10; node.now < 12_000; ) tookMs = await turn(5 * tookMs);
  expect(node.longestTurnMs).toBeLessThan(100);
  expect(Math.max(...node.waitsMs)).toBeLessThan(4000);
  expect(node.refused).toBeGreaterThan(3 * node.waitsMs.length);
});

test.each([
  [5000, 0],
  [10_000, 2000],
])('of a burst of %i ms of work, about %i is refused', async (burst, refused) => {
  const { node, turn } = busyNode();
  await turn(burst);
  while ((await turn(0)) > 0);
  expect(node.waitsMs.length + node.refused).toBe(burst);
  expect(node.refused).toBeCloseTo(refused, -2);
});

test('a sender that was refused keeps to what was taken, tries more as answers come, and is free again in time', () => {
  const allowance = new Allowance(true);
  const admits = (...counts) => counts.map((pending) => !Object.assign(allowance, { pending }).refusal());
  allowance.refused('Busy.', 1000);
  expect(admits(999, 1000)).toEqual([true, false]);
  for (let answers = 0; answers < 800; answers++) allowance.answered();
  expect(admits(1099, 1100)).toEqual([true, false]);
  allowance.pending = 10;
  allowance.pass(5000);
  expect(admits(60_000)).toEqual([true]);
});

test.each([
  ['slow answers to prompt requests', 5000, 100, true],
  ['quick answers to as many', 5000, 2000, false],
  ['no answers to a few', 100, 0, false],
])('a sender holds back only from a peer that is slow: %s', (_, prompt, answers, holdsBack) => {
  const allowance = new Allowance(true);
  for (let left = answers; left > 0; left--) allowance.answered();
  allowance.pending = prompt;
  allowance.pass(500);
  allowance.pending = 5000;
  expect(allowance.refusal() !== undefined).toBe(holdsBack);
});

test('a bulk write outlasts a second in which its node refuses everything', async () => {
  const { mesh, leader } = await oneShard();
  const store = (await mesh.client()).store('s');
  await mesh.run(store.put('first', 0));
  const backlogged = vi.spyOn(leader.shards.host.journal, 'isBacklogged', 'get').mockReturnValue(true);
  const written = store.putMany(Array.from({ length: 600 }, (_, at) => [`key/${at}`, at]));
  await mesh.runFor(1000);
  backlogged.mockRestore();
  await mesh.run(written);
  expect(await mesh.run(store.get('key/599'))).toBe(599);
});

test('watches that wait on a link take nothing from its allowance', async () => {
  const { mesh, leader } = await oneShard();
  const store = (await mesh.client()).store('s');
  await mesh.run(store.put('first', 0));
  await mesh.run(store.watch({ key: 'keeps the link busy' }));
  vi.spyOn(leader.shards.host.journal, 'isBacklogged', 'get').mockReturnValueOnce(true);
  await mesh.run(store.put('refused once', 0));
  await mesh.run(Promise.all(Array.from({ length: 300 }, (_, at) => store.watch({ key: `key/${at}` }))));
  expect(await mesh.run(store.get('first', { timeoutMs: 100 }))).toBe(0);
});

test('a shard that commits nothing holds up no other, and is itself refused in the end', () => {
  const window = new WriteWindow();
  const stuck = Array.from({ length: 512 }, () => window.take(1, 100));
  expect(window.hasRoom).toBe(false);
  for (let looks = 0; looks < 4; looks++) window.look();
  expect([window.hasRoom, window.take(1, 100)]).toEqual([true, undefined]);
  const other = window.take(2, 100);
  window.release(stuck.pop(), 100);
  expect(window.hasRoom).toBe(false);
  for (const taken of [other, ...stuck]) window.release(taken, 100);
  expect([window.hasRoom, window.take(1, 100).writes]).toEqual([true, 1]);
});

test('what waits is bounded in bytes too, whoever sent it', async () => {
  const soon = [];
  const backlog = new Backlog({ now: () => 0, soon: (run) => soon.push(run) });
  const add = () => backlog.add(() => 'ran', 4 * 2 ** 20);
  const taken = Array.from({ length: 16 }, add);
  expect(add).toThrow('more work than it can do');
  backlog.resume();
  soon.shift()();
  expect(await Promise.all(taken)).toHaveLength(16);
  expect(add).not.toThrow();
});

test('a caller whose writes are refused by a stuck shard is not held back from other work', async () => {
  const { mesh, leader, followers } = await oneShard();
  const store = (await mesh.client()).store('rows');
  await mesh.run(store.put('kept', 1));
  for (const follower of followers) mesh.machine(follower).disk.writeLatencyMs = 60_000;
  const writes = Array.from({ length: 600 }, (_, index) => store.put(`key-${index}`, 1, { timeoutMs: 3000 }));
  const ended = Promise.all(writes.map((write) => write.catch(({ code }) => code)));
  await mesh.runFor(1500);
  expect(leader.shards.host.led()).toHaveLength(1);
  expect(await mesh.run(store.get('kept', { timeoutMs: 200 }))).toBe(1);
  expect(await mesh.run(ended)).toContain('OVERLOADED');
});
