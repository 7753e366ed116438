import { expect, test } from 'vitest';
import { array, encode, uint } from '../../src/core/codec.ts';
import { limits } from '../../src/core/limits.ts';
import { Sessions, storedSessions } from '../../src/shards/sessions.ts';
import { oneShard } from '../faults/one-shard.ts';

function counter() {
  const sessions = new Sessions({ horizon: 0, sessions: [] });
  let count = 0;
  const increment = (session, sequence, floor = 0) =>
    sessions.once({ session, sequence, floor, stamp: 1 + sequence }, sequence, () => ({ code: 1, value: ++count }))
      ?.value;
  return { sessions, increment };
}

test('a retry gets its first result, in whatever order writes come, until its caller is done with it', () => {
  const { sessions, increment } = counter();
  expect([3, 1, 2, 0, 2, 3].map((sequence) => increment(7, sequence))).toEqual([1, 2, 3, 4, 3, 1]);
  expect([increment(7, 4, 3), increment(7, 3, 3), increment(7, 1)]).toEqual([5, 1, undefined]);
  expect(sessions.stored.sessions[0].results).toHaveLength(2);
});

test('callers that each have one write stuck cannot outgrow a message, and what is forgotten is never applied again', () => {
  const { sessions, increment } = counter();
  for (let sequence = 1; sequence < 250_000; sequence++) for (const session of [1, 2, 3]) increment(session, sequence);
  expect(encode(storedSessions, sessions.stored).length).toBeLessThan(limits.maxFrameBytes / 4);
  expect(increment(1, 1)).toBeUndefined();
  expect(increment(1, 250_000)).toBeGreaterThan(0);
});

test('a list that could not be read again is not written', () => {
  expect(() => encode(array(uint), new Array(2 ** 20 + 1).fill(0))).toThrow('Too many items');
});

test('a write that may have happened is never called refused, even if a later attempt is', async () => {
  const { mesh, all, leader, followers, replica } = await oneShard();
  const store = (await mesh.client()).store('rows');
  await mesh.run(store.put('key', 1));
  for (const node of all) mesh.machine(node).disk.writeLatencyMs = 50;
  // As the nodes of an older release would.
  for (const node of followers) replica(node).state.machine.understands = () => false;
  mesh.world.clock.after(25, () => mesh.crash(leader));
  await expect(mesh.run(store.put('key', 2))).rejects.toMatchObject({
    code: 'OUTCOME_UNKNOWN',
    cause: { code: 'INVALID_ARGUMENT' },
  });
});
