import type { Clock, Timer } from '../core/ports.ts';

/** Node fires a longer timer at once, and prints a warning. */
const longestTimerMs = 2 ** 31 - 1;

function after(delayMs: number, run: () => void): Timer {
  let handle: NodeJS.Timeout;
  const arm = (leftMs: number): void => {
    if (leftMs > longestTimerMs) handle = setTimeout(arm, longestTimerMs, leftMs - longestTimerMs);
    else handle = setTimeout(run, Math.max(1, Math.ceil(leftMs)));
  };
  arm(delayMs);
  return { cancel: () => clearTimeout(handle) };
}

export const realClock: Clock = {
  now: () => performance.now(),
  wall: () => Date.now(),
  after,
  busyMs: () => performance.eventLoopUtilization().active,
  soon: (run) => void setImmediate(run),
};
