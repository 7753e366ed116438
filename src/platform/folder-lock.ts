import { access, constants } from 'node:fs/promises';
import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';
import { inFolder } from './data-folder.ts';
import { makeFolder } from './durable-files.ts';
import { codeOf } from './system-error.ts';

export interface FolderLock {
  close(): Promise<void>;
}

// LevelDB refuses a second open in one process, but in doing so gives up the first one's lock. The set is global
// so that two copies of this package share it.
const registry = Symbol.for('weftnet.lockedFolders');
const globals = globalThis as { [registry]?: Set<string> };
globals[registry] ??= new Set();
const lockedFolders = globals[registry];

/**
 * Gives nothing if somebody holds the folder. Node has no file locks, so this is an empty database, whose lock the
 * system releases however the process ends.
 */
export async function tryLockFolder(folder: string): Promise<FolderLock | undefined> {
  if (lockedFolders.has(folder)) return undefined;
  lockedFolders.add(folder);
  const release = (): void => void lockedFolders.delete(folder);
  let db: ClassicLevel | undefined;
  try {
    const held = await inFolder(folder, () => tryOpen(join(folder, 'lock')));
    db = held;
    return held && { close: () => held.close().then(release) };
  } finally {
    if (!db) release();
  }
}

async function tryOpen(location: string): Promise<ClassicLevel | undefined> {
  await makeFolder(location);
  await access(location, constants.W_OK);
  const db = new ClassicLevel(location);
  try {
    await db.open();
    return db;
  } catch (error) {
    const cause = (error as Error).cause ?? error;
    if (codeOf(cause) === 'LEVEL_LOCKED') return undefined;
    throw cause;
  }
}
