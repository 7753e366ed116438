import { InvalidArgumentError } from 'commander';
import { secondsSince } from './output.ts';

const prefixes = ['', 'k', 'M', 'G', 'T'];

/** Such as "268 MB". */
export function sizeText(bytes: number): string {
  const power = Math.min(prefixes.length - 1, Math.floor(Math.log10(Math.max(1, bytes * 1.0005)) / 3));
  return `${power === 0 ? Math.round(bytes) : (bytes / 1000 ** power).toPrecision(3)} ${prefixes[power]}B`;
}

export function sizeBytes(text: string): number {
  const [, amount, prefix = '', binary] = /^(\d+(?:\.\d+)?) ?(?:(?:([kmgt])(i)?)?b)?$/i.exec(text) ?? [];
  const power = prefixes.findIndex((one) => one.toLowerCase() === prefix.toLowerCase());
  const bytes = Math.floor(Number(amount) * (binary ? 1024 : 1000) ** power);
  if (Number.isSafeInteger(bytes)) return bytes;
  throw new InvalidArgumentError('Give a size such as 500MB or 20GiB.');
}

/** Such as "120 MB of 268 MB, 95.1 MB/s, 2 s left". */
export function transferText(doneBytes: number, totalBytes: number | undefined, bytesPerSecond: number): string {
  const rate = `${sizeText(bytesPerSecond)}/s`;
  if (totalBytes === undefined) return `${sizeText(doneBytes)}, ${rate}`;
  const seconds = Math.ceil((totalBytes - doneBytes) / bytesPerSecond);
  const left = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  return `${sizeText(doneBytes)} of ${sizeText(totalBytes)}, ${rate}${Number.isFinite(seconds) ? `, ${left} left` : ''}`;
}

/** Such as "268 MB in 1.2 s, 223 MB/s". */
export function transferredText(bytes: number, startMs: number): string {
  const bytesPerSecond = (1000 * bytes) / (performance.now() - startMs);
  return `${sizeText(bytes)} in ${secondsSince(startMs)}, ${sizeText(bytesPerSecond)}/s`;
}
