import { note } from './output.ts';

/** Says what a slow start is waiting for. A quick one stays silent. */
export async function explainingWaits<T>(
  patienceMs: number,
  start: (onWaiting: (reason: string) => void) => Promise<T>,
): Promise<T> {
  let latest: string | undefined;
  let told: string | undefined;
  const timer = setInterval(() => {
    if (latest !== undefined && latest !== told) note(latest);
    told = latest;
  }, patienceMs);
  try {
    return await start((reason) => {
      latest = reason;
    });
  } finally {
    clearInterval(timer);
  }
}
