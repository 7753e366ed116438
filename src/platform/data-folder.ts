import { chmod, readdir, readFile, realpath } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, WeftnetError } from '../core/errors.ts';
import { makeFolder, writeAtomically } from './durable-files.ts';
import { codeOf, ifMissing } from './system-error.ts';

/** One node's data, or the numbered subfolders of `local` nodes. */
export type Layout = 'node' | 'local';

const formatVersion = 1;
const formatFile = 'FORMAT';
/** What an unused folder may hold: the traces of a crash while it was being marked, and of a new volume or checkout. */
const harmless = /^(?:FORMAT\.\w+\.tmp|lost\+found|\.DS_Store|\.gitkeep|\.gitignore)$/;

const fileFailures: Record<string, string> = {
  EACCES: 'it is read-only for this user, who has no permission. Change its owner, or set `dataDir` to another folder',
  EROFS: 'it is on a read-only file system. Set `dataDir` to a writable folder',
  ENOSPC: 'the disk is full. Free some space',
  ENOTDIR: 'a part of the path is a file. Set `dataDir` to a folder',
  EEXIST: 'it is a file. Set `dataDir` to a folder',
};

export function folderError(folder: string, why: string, cause?: unknown): WeftnetError {
  return new WeftnetError('STORAGE', `Cannot use the data folder ${folder}: ${why}.`, { cause });
}

/** Runs `work`, and turns a failure of the file system into an error that says what to do. */
export async function inFolder<T>(folder: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof WeftnetError) throw error;
    throw folderError(folder, fileFailures[codeOf(error)] ?? messageOf(error), error);
  }
}

/** Makes the folder ours if it is unused, or checks that it is ours, and gives its real path. Many may do so at once. */
export function prepareFolder(path: string, layout: Layout): Promise<string> {
  return inFolder(resolve(path), async () => {
    await makeFolder(resolve(path));
    const folder = await realpath(path);
    // Listed before the mark is read: whatever another process has just added came after its mark.
    const names = await readdir(folder);
    const mark = await readFile(join(folder, formatFile), 'utf8').catch(ifMissing);
    if (mark === undefined) await markFolder(folder, names, layout);
    else checkMark(folder, mark, layout);
    if (!names.includes('.gitignore')) await writeAtomically(join(folder, '.gitignore'), '*\n');
    return folder;
  });
}

async function markFolder(folder: string, names: string[], layout: Layout): Promise<void> {
  const foreign = names.find((name) => !harmless.test(name));
  if (foreign) throw notOurs(folder, foreign);
  await writeAtomically(join(folder, formatFile), `weftnet ${formatVersion} ${layout}\n`);
  // A mounted volume may belong to another user. The database's own subfolder is private in any case.
  await chmod(folder, 0o700).catch((error) => {
    if (codeOf(error) !== 'EPERM') throw error;
  });
}

function checkMark(folder: string, mark: string, layout: Layout): void {
  const [, version, found] = /^weftnet (\d+)\s*(\w*)/.exec(mark) ?? [];
  if (!version) throw notOurs(folder, formatFile);
  if (Number(version) !== formatVersion) {
    throw folderError(
      folder,
      `it has format ${version}, and this Weftnet reads format ${formatVersion}. Upgrade Weftnet`,
    );
  }
  if (found === layout) return;
  const made = layout === 'local' ? 'without' : 'with';
  throw folderError(
    folder,
    `it was made ${made} \`local\`. Start ${made} that option, or set \`dataDir\` to another folder`,
  );
}

function notOurs(folder: string, name: string): WeftnetError {
  return folderError(
    folder,
    `it holds files that are not Weftnet's, such as ${name}. Set \`dataDir\` to a new or empty folder`,
  );
}
