import { describe, expect, test } from 'vitest';
import { sides } from './sides.ts';

describe.each(sides)('the %s clock', (_name, makeSide) => {
  test('runs timers by their delays, and soon in order, but nothing from inside the call', async () => {
    const { run, process } = makeSide();
    const { clock } = process();
    const timers = [];
    const soon = [];
    const before = { now: clock.now(), wall: clock.wall() };
    clock.after(0, () => timers.push('at once'));
    clock.after(5, () => timers.push('cancelled')).cancel();
    clock.after(10, () => timers.push('later'));
    // Set last, so that it is due last however long this process stalls in between.
    const last = new Promise((resolve) => clock.after(30, resolve));
    const third = new Promise((resolve) => {
      for (const turn of [1, 2]) clock.soon(() => soon.push(turn));
      clock.soon(resolve);
    });
    expect([timers, soon]).toEqual([[], []]);
    await run(Promise.all([last, third]));
    expect(timers).toEqual(['at once', 'later']);
    expect(soon).toEqual([1, 2]);
    expect(clock.now()).toBeGreaterThan(before.now);
    expect(clock.wall()).toBeGreaterThan(before.wall);
    expect(Number.isInteger(clock.wall())).toBe(true);
  });

  test('does not fire a very long timer early', async () => {
    const { run, process } = makeSide();
    const { clock } = process();
    const fired = [];
    const timers = [2 ** 31, Number.POSITIVE_INFINITY].map((ms) => clock.after(ms, () => fired.push(ms)));
    await run(new Promise((resolve) => clock.after(10, resolve)));
    for (const timer of timers) timer.cancel();
    expect(fired).toEqual([]);
  });
});

describe.each(sides)('the %s random', (_name, makeSide) => {
  test('gives fractions and digits that differ between calls and between processes', () => {
    const { process } = makeSide();
    const draws = [process(), process()].flatMap(({ random }) =>
      Array.from({ length: 500 }, () => ({ fraction: random.fraction(), hex: random.hex(13) })),
    );
    expect(draws.every(({ fraction, hex }) => fraction >= 0 && fraction < 1 && /^[\da-f]{13}$/.test(hex))).toBe(true);
    expect(new Set(draws.map(({ hex }) => hex)).size).toBe(1000);
    expect(new Set(draws.map(({ fraction }) => Math.floor(fraction * 10))).size).toBe(10);
  });
});
