import type { SingleBar } from 'cli-progress';
import { transferText } from './bytes.ts';

/** Told how much is done, and of how much if that is known. Give a total from the start, or never. */
export type OnProgress = (done: number, total?: number) => void;

const quietMs = 300;
/** The rate is that of about this long, so that it follows a change and is still steady enough to read. */
const rateOverMs = 5000;

/** Shows a bar on standard error while long work runs, if that is a terminal, and removes it afterwards. */
export async function withProgress<T>(
  label: string,
  work: (onProgress: OnProgress) => Promise<T>,
  describe?: (done: number, total?: number) => string,
): Promise<T> {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return work(() => {});
  const { default: bars } = await import('cli-progress');
  let bar: SingleBar | undefined;
  let latest: { done: number; total?: number; detail?: string } = { done: 0, detail: '' };
  const timer = setTimeout(() => {
    const counting = `${label}: ${describe ? '{detail}' : '{value}'}`;
    const format = latest.total === undefined ? counting : `${label} {bar} {percentage}%${describe ? ' {detail}' : ''}`;
    // With `linewrap`, the terminal's modes stay untouched, so Ctrl-C leaves nothing to restore.
    bar = new bars.SingleBar(
      { format, barsize: describe ? 20 : 30, clearOnComplete: true, linewrap: true },
      bars.Presets.shades_classic,
    );
    bar.start(latest.total ?? Number.MAX_SAFE_INTEGER, latest.done, { detail: latest.detail });
  }, quietMs);
  try {
    return await work((done, total) => {
      latest = { done, total, detail: describe?.(done, total) };
      bar?.update(done, { detail: latest.detail });
    });
  } finally {
    clearTimeout(timer);
    bar?.stop();
  }
}

/** For bytes: also shows the rate and the time left. */
export function withTransferProgress<T>(label: string, work: (onProgress: OnProgress) => Promise<T>): Promise<T> {
  let older = { atMs: performance.now(), done: 0 };
  let newer = older;
  return withProgress(label, work, (done, total) => {
    const atMs = performance.now();
    if (atMs - newer.atMs > rateOverMs / 2) [older, newer] = [newer, { atMs, done }];
    return transferText(done, total, (1000 * (done - older.done)) / Math.max(1, atMs - older.atMs));
  });
}
