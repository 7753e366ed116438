import { access, constants, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';
import { messageOf, type WeftnetError } from '../core/errors.ts';
import type { Storage } from '../core/ports.ts';
import { folderError, inFolder, prepareFolder } from './data-folder.ts';
import { makeFolder } from './durable-files.ts';
import { type FolderLock, tryLockFolder } from './folder-lock.ts';
import { JournalFiles } from './journal-files.ts';
import { checkFiles } from './level-files/check.ts';
import { scrub } from './level-files/scrub.ts';
import { type Database, LevelStorage } from './level-storage.ts';

/**
 * Every open table is mapped into memory and counts as resident. These are the least that LevelDB accepts, 64 tables
 * of 1 MiB: they bound that memory, and slow down cold reads of a store that is larger.
 */
const tableLimits = { maxOpenFiles: 74, maxFileSize: 2 ** 20 };

/** Four times LevelDB's own, which saves a third of what compaction writes. */
const writeBufferSize = 16 * 2 ** 20;

const ifDamaged = 'If it is damaged and other nodes hold copies, move the folder away and start again';

/** Opens the storage in a node's data folder, for this process alone. */
export async function openStorage(dataDir: string): Promise<Storage> {
  const folder = await prepareFolder(dataDir, 'node');
  const storage = await tryOpenStorage(folder);
  if (storage) return storage;
  throw folderError(folder, 'it is in use by another node. Give each node its own `dataDir`, or set `local: true`');
}

/** Opens the database of a prepared folder, or gives nothing if somebody holds it. */
export async function tryOpenStorage(folder: string): Promise<Storage | undefined> {
  // The database's own lock would come too late for checking its files.
  const lock = await tryLockFolder(folder);
  if (!lock) return undefined;
  try {
    const [db, journal] = await inFolder(folder, () => openDatabase(join(folder, 'db')));
    return new ScrubbedStorage(db, journal, folder, lock);
  } catch (error) {
    await lock.close();
    throw error;
  }
}

async function openDatabase(location: string): Promise<[Database, JournalFiles]> {
  await makeFolder(location);
  await access(location, constants.W_OK);
  // LevelDB would take a database that has lost its CURRENT file for a new one, and delete its tables.
  const isNew = !(await readdir(location)).some((name) => /^CURRENT$|\.(?:ldb|log)$/.test(name));
  let journal: JournalFiles | undefined;
  try {
    if (!isNew) await checkFiles(location);
    journal = await JournalFiles.open(location, isNew);
    const db: Database = new ClassicLevel(location, { valueEncoding: 'buffer', writeBufferSize, ...tableLimits });
    await db.open().catch((error: Error) => Promise.reject(error.cause ?? error));
    return [db, journal];
  } catch (cause) {
    await journal?.close();
    throw new Error(`${messageOf(cause)}. ${ifDamaged}`, { cause });
  }
}

/** Once the scrub has found damage, every use of the database fails and names it. */
class ScrubbedStorage extends LevelStorage {
  private damage: WeftnetError | undefined;

  constructor(db: Database, journal: JournalFiles, folder: string, lock: FolderLock) {
    super(db, journal, folder, () => {
      stopScrub();
      return lock.close();
    });
    const stopScrub = scrub(db.location, (cause) => {
      this.damage = folderError(folder, `${messageOf(cause)}. ${ifDamaged}`, cause);
      db.close().catch(() => {});
    });
  }

  protected override failed(doing: string, cause: unknown): WeftnetError {
    return this.damage ?? super.failed(doing, cause);
  }
}
