import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `look` gives something. The parent process limits the wait. */
export async function until(look) {
  for (;;) {
    const found = await look();
    if (found) return found;
    await sleep(100);
  }
}
