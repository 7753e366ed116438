import { codeOf } from '../platform/system-error.ts';

/** Whoever read standard output has gone, as `head` does. The command ends quietly. */
export class ClosedPipe extends Error {}

// A failed write reaches its callback. Without a listener it would crash the process as well.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const controls = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out the characters that a terminal would obey, in a way that keeps JSON valid. */
export function inert(text: string): string {
  return text.replace(controls, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Writes to standard output unchanged, and resolves once the reader has room for more. */
export function writeRaw(data: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(data, (error) => {
      if (!error) resolve();
      else reject(codeOf(error) === 'EPIPE' ? new ClosedPipe() : error);
    });
  });
}

/** A pipe or a file gets the text exactly, and a terminal gets it inert. */
export function write(text: string): Promise<void> {
  return writeRaw(process.stdout.isTTY ? inert(text) : text);
}

export function print(line: string): Promise<void> {
  return write(`${line}\n`);
}

/** Prints a command's result: as JSON under `--json`, and otherwise for people. */
export function printResult(flags: { json?: boolean }, result: unknown, text: string): Promise<void> {
  return print(flags.json ? JSON.stringify(result) : text);
}

const chunkChars = 64 * 1024;

/** Writes a long stream in large pieces, taking from it no faster than the reader reads. */
export async function writeAll(texts: AsyncIterable<string>): Promise<void> {
  let chunk = '';
  for await (const text of texts) {
    chunk += text;
    if (chunk.length < chunkChars) continue;
    await write(chunk);
    chunk = '';
  }
  await write(chunk);
}

/** Progress, advice and errors go to standard error. They may quote a user's data, so they are always inert. */
export function note(line: string): void {
  process.stderr.write(`${inert(line)}\n`);
}

/** Such as "34,032 rows". `toLocaleString` would add the loading of locale data to every command that counts. */
export function counted(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;
}

export function secondsSince(startMs: number): string {
  const seconds = (performance.now() - startMs) / 1000;
  return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
}

/** Aligns items under the headings of their columns. */
export function table<T>(items: readonly T[], columns: Record<string, (item: T) => string | number>): string {
  const aligned = Object.entries(columns).map(([heading, cellOf]) => {
    const cells = [heading, ...items.map((item) => String(cellOf(item)))];
    const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), 0);
    return cells.map((cell) => cell.padEnd(width));
  });
  const line = (row: number): string => aligned.map((cells) => cells[row]).join('  ');
  return Array.from({ length: items.length + 1 }, (_, row) => line(row).trimEnd()).join('\n');
}
