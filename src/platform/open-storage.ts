import { access, constants, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';
import { messageOf } from '../core/errors.ts';
import type { Storage } from '../core/ports.ts';
import { folderError, inFolder, makeFolder, prepareFolder } from './data-folder.ts';
import { type Database, LevelStorage } from './level-storage.ts';
import { codeOf } from './system-error.ts';

// LevelDB refuses a second open in one process, but in doing so gives up the first one's lock. The set is global
// so that two copies of this package share it.
const registry = Symbol.for('weftnet.openDatabases');
const globals = globalThis as { [registry]?: Set<string> };
globals[registry] ??= new Set();
const openDatabases = globals[registry];

/**
 * Every open table is mapped into memory and counts as resident. These are the least that LevelDB accepts, 64 tables
 * of 1 MiB: they bound that memory, and slow down cold reads of a store that is larger.
 */
const tableLimits = { maxOpenFiles: 74, maxFileSize: 2 ** 20 };

/** Opens the storage in a node's data folder, for this process alone. */
export async function openStorage(dataDir: string): Promise<Storage> {
  const folder = await prepareFolder(dataDir, 'node');
  const storage = await tryOpenStorage(folder);
  if (storage) return storage;
  throw folderError(folder, 'it is in use by another node. Give each node its own `dataDir`, or set `local: true`');
}

/** Opens the database of a prepared folder, or gives nothing if somebody holds it. */
export async function tryOpenStorage(folder: string): Promise<Storage | undefined> {
  const location = join(folder, 'db');
  if (openDatabases.has(location)) return undefined;
  openDatabases.add(location);
  const release = (): void => void openDatabases.delete(location);
  let db: Database | undefined;
  try {
    db = await inFolder(folder, () => openDatabase(location));
    return db && new LevelStorage(db, folder, release);
  } finally {
    if (!db) release();
  }
}

async function openDatabase(location: string): Promise<Database | undefined> {
  await makeFolder(location);
  await access(location, constants.W_OK);
  // LevelDB would take a database that has lost its CURRENT file for a new one, and delete its tables.
  const createIfMissing = !(await readdir(location)).some((name) => /\.(?:ldb|log)$/.test(name));
  const db: Database = new ClassicLevel(location, { valueEncoding: 'buffer', createIfMissing, ...tableLimits });
  try {
    await db.open();
    return db;
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    if (codeOf(cause) === 'LEVEL_LOCKED') return undefined;
    const advice = 'If it is damaged and other nodes hold copies, move it away and start again';
    throw new Error(`${messageOf(cause)}. ${advice}`, { cause });
  }
}
