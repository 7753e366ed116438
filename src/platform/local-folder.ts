import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { readAddress } from '../core/address.ts';
import type { Storage } from '../core/ports.ts';
import { inFolder, prepareFolder, writeAtomically } from './data-folder.ts';
import { tryOpenStorage } from './open-storage.ts';
import { ifMissing } from './system-error.ts';

/** The data folder of `local` nodes: a numbered subfolder for each, in which it leaves its address. */
export class LocalFolder {
  private constructor(readonly path: string) {}

  static async open(dataDir: string): Promise<LocalFolder> {
    return new LocalFolder(await prepareFolder(dataDir, 'local'));
  }

  /** A lock on the whole folder. It is an empty database, whose lock the system releases however the process ends. */
  tryLock(): Promise<{ close(): Promise<void> } | undefined> {
    return tryOpenStorage(this.path);
  }

  /** Makes the subfolder if it is missing. Gives nothing if a node runs in it. */
  async tryOpen(slot: number): Promise<Storage | undefined> {
    return tryOpenStorage(await prepareFolder(join(this.path, String(slot)), 'node'));
  }

  /** The numbers of the subfolders, starting with the one in which a node started last. */
  slots(): Promise<number[]> {
    return inFolder(this.path, async () => {
      const slots = (await readdir(this.path)).filter((name) => /^(?:0|[1-9]\d*)$/.test(name)).map(Number);
      const files = await Promise.all(slots.map((slot) => stat(this.addressFile(slot)).catch(ifMissing)));
      const startedAt = new Map(slots.map((slot, index) => [slot, files[index]?.mtimeMs ?? 0]));
      return slots.sort((a, b) => (startedAt.get(b) as number) - (startedAt.get(a) as number) || a - b);
    });
  }

  /** The last address of each subfolder, whether or not a node still listens there. */
  addresses(): Promise<string[]> {
    return inFolder(this.path, async () => {
      const reads = (await this.slots()).map((slot) => readFile(this.addressFile(slot), 'utf8').catch(ifMissing));
      return (await Promise.all(reads)).map((text) => text?.trim() ?? '').filter((text) => readAddress(text));
    });
  }

  leaveAddress(slot: number, address: string): Promise<void> {
    return inFolder(this.path, () => writeAtomically(this.addressFile(slot), `${address}\n`));
  }

  private addressFile(slot: number): string {
    return join(this.path, String(slot), 'address');
  }
}
