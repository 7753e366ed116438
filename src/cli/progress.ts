import type { SingleBar } from 'cli-progress';

/** Told how much is done, and of how much if that is known. Give a total from the start, or never. */
export type OnProgress = (done: number, total?: number) => void;

const quietMs = 300;

/** Shows a bar on standard error while long work runs, if that is a terminal, and removes it afterwards. */
export async function withProgress<T>(label: string, work: (onProgress: OnProgress) => Promise<T>): Promise<T> {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return work(() => {});
  const { default: bars } = await import('cli-progress');
  const latest: { done: number; total?: number } = { done: 0 };
  let bar: SingleBar | undefined;
  const timer = setTimeout(() => {
    const format = latest.total === undefined ? `${label}: {value}` : `${label} {bar} {percentage}%`;
    // With `linewrap`, the terminal's modes stay untouched, so Ctrl-C leaves nothing to restore.
    bar = new bars.SingleBar(
      { format, barsize: 30, clearOnComplete: true, linewrap: true },
      bars.Presets.shades_classic,
    );
    bar.start(latest.total ?? Number.MAX_SAFE_INTEGER, latest.done);
  }, quietMs);
  try {
    return await work((done, total) => {
      Object.assign(latest, { done, total });
      bar?.update(done);
    });
  } finally {
    clearTimeout(timer);
    bar?.stop();
  }
}
