// LevelDB keeps a checksum on all that it writes. But through classic-level it never looks at those of its tables,
// where damage can hide a key or bring back a deleted one, and it skips a damaged write in its log without a word.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import { readLog } from './log.ts';
import { type LiveFiles, liveFilesIn } from './manifest.ts';
import { checkTable } from './table.ts';

const fileName = (number: number, extension: string): string => `${String(number).padStart(6, '0')}.${extension}`;

async function inspect<T>(location: string, name: string, read: (bytes: Buffer) => T | Promise<T>): Promise<T> {
  const bytes = await readFile(join(location, name));
  try {
    return await read(bytes);
  } catch (cause) {
    throw new Error(`${name} is damaged: ${messageOf(cause)}`, { cause });
  }
}

export async function liveFiles(location: string): Promise<LiveFiles> {
  const manifest = await readFile(join(location, 'CURRENT'), 'utf8');
  return inspect(location, manifest.trim(), liveFilesIn);
}

/** Throws if anything is damaged or missing. Call it before opening, which rewrites the files and so hides damage. */
export async function checkFiles(location: string): Promise<void> {
  const { firstLog, tables } = await liveFiles(location);
  const present = (await readdir(location)).filter((name) => /^\d+\.log$/.test(name));
  const logs = present.map((name) => Number.parseInt(name, 10)).filter((number) => number > firstLog);
  let torn: string | undefined;
  for (const number of [...(firstLog > 0 ? [firstLog] : []), ...logs.sort((a, b) => a - b)]) {
    const name = fileName(number, 'log');
    const { writes, isTorn } = await inspect(location, name, readLog);
    if (torn && writes.length > 0) throw new Error(`${torn} is damaged: its end is missing`);
    if (isTorn) torn = name;
  }
  for (const number of tables) await checkTableFile(location, number);
}

export function checkTableFile(location: string, number: number): Promise<void> {
  return inspect(location, fileName(number, 'ldb'), checkTable);
}
