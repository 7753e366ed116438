import { readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readAddress } from '../core/address.ts';
import type { Storage } from '../core/ports.ts';
import { inFolder, prepareFolder } from './data-folder.ts';
import { syncFolder, writeAtomically } from './durable-files.ts';
import { type FolderLock, tryLockFolder } from './folder-lock.ts';
import { tryOpenStorage } from './open-storage.ts';
import { ifMissing } from './system-error.ts';

/** The data folder of `local` nodes: a numbered subfolder for each, in which it leaves its address. */
export class LocalFolder {
  private constructor(readonly path: string) {}

  static async open(dataDir: string): Promise<LocalFolder> {
    return new LocalFolder(await prepareFolder(dataDir, 'local'));
  }

  tryLock(): Promise<FolderLock | undefined> {
    return tryLockFolder(this.path);
  }

  /** Makes the subfolder if it is missing. Gives nothing if a node runs in it. */
  async tryOpen(slot: number): Promise<Storage | undefined> {
    return tryOpenStorage(await prepareFolder(this.pathOf(slot), 'node'));
  }

  /** The numbers of the subfolders, starting with the one in which a node started last. */
  slots(): Promise<number[]> {
    return inFolder(this.path, async () => {
      const slots = (await readdir(this.path)).filter((name) => /^(?:0|[1-9]\d*)$/.test(name)).map(Number);
      const files = await Promise.all(slots.map((slot) => stat(this.pathOf(slot, 'address')).catch(ifMissing)));
      const startedAt = new Map(slots.map((slot, index) => [slot, files[index]?.mtimeMs ?? 0]));
      return slots.sort((a, b) => (startedAt.get(b) as number) - (startedAt.get(a) as number) || a - b);
    });
  }

  /** The last address of each subfolder, in the same order, whether or not a node still listens there. */
  addresses(): Promise<{ slot: number; address: string | undefined }[]> {
    return inFolder(this.path, async () => {
      const reads = (await this.slots()).map(async (slot) => {
        const text = (await readFile(this.pathOf(slot, 'address'), 'utf8').catch(ifMissing))?.trim() ?? '';
        return { slot, address: readAddress(text) && text };
      });
      return Promise.all(reads);
    });
  }

  leaveAddress(slot: number, address: string): Promise<void> {
    return inFolder(this.path, () => writeAtomically(this.pathOf(slot, 'address'), `${address}\n`));
  }

  /** Marks a subfolder as run by a stand-in, which gives it back once the mark is gone. */
  setLent(slot: number, isLent: boolean): Promise<void> {
    const mark = this.pathOf(slot, 'lent');
    return inFolder(this.path, () => (isLent ? writeFile(mark, '') : rm(mark, { force: true })));
  }

  isLent(slot: number): Promise<boolean> {
    return inFolder(this.path, async () => (await stat(this.pathOf(slot, 'lent')).catch(ifMissing)) !== undefined);
  }

  /** Renames it first, since a crash must never leave a part of a database to be opened under its node's id. */
  remove(slot: number): Promise<void> {
    return inFolder(this.path, async () => {
      await this.finishRemoving();
      await rename(this.pathOf(slot), this.pathOf('removed'));
      await syncFolder(this.path);
      await this.finishRemoving();
    });
  }

  finishRemoving(): Promise<void> {
    return inFolder(this.path, () => rm(this.pathOf('removed'), { recursive: true, force: true }));
  }

  private pathOf(slot: number | 'removed', file = ''): string {
    return join(this.path, String(slot), file);
  }
}
