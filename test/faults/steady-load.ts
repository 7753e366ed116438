import { expect } from 'vitest';
import type { Timer } from '../../src/core/ports.ts';
import { History } from '../../src/sim/check/history.ts';
import { checkRecords } from '../../src/sim/check/records.ts';

/** Keeps writing and reading through a client, with the default timeout. The result ends it, and expects no failure. */
export function steadyLoad(mesh, client, pauseMs = 50) {
  const { clock, random } = mesh.world;
  const history = new History(() => clock.now());
  const store = client.store('load');
  const keys = Array.from({ length: 64 }, (_, index) => `key-${index}`);
  const record = (operation, key, value, run) =>
    history.record({ process: 'client', store: 'load', operation, key, value }, run);
  const read = (key) => record('get', key, undefined, async () => (await store.get(key)) ?? null);
  const calls = [];
  let timer: Timer;
  const next = () => {
    const key = keys[random.below(keys.length)];
    const value = calls.length;
    calls.push(value % 2 ? read(key) : record('put', key, value, () => store.put(key, value)));
    timer = clock.after(pauseMs, next);
  };
  next();
  return async () => {
    timer.cancel();
    await mesh.run(Promise.all(calls));
    await mesh.run(Promise.all(keys.map(read)));
    expect(calls.length).toBeGreaterThan(20);
    expect(history.operations.filter(({ outcome }) => outcome !== 'ok')).toEqual([]);
    expect(checkRecords(history.operations)).toEqual([]);
  };
}
