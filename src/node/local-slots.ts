import type { Storage } from '../core/ports.ts';
import type { LocalFolder } from '../platform/local-folder.ts';

export interface Claim {
  readonly slot: number;
  readonly storage: Storage;
  /** The other subfolders in which a node runs, or that hold data. */
  readonly siblings: number[];
}

async function holdsData(storage: Storage): Promise<boolean> {
  const { entries } = await storage.read({ gte: '', lt: '\xff'.repeat(8), limit: 1, maxBytes: 1 });
  return entries.length > 0;
}

/**
 * Takes the free subfolder with data that was started last, since its votes are the likeliest to be needed, or else
 * an empty one. The caller holds the folder's lock, so nobody mistakes this look inside for a running node.
 */
export async function claimSlot(folder: LocalFolder): Promise<Claim> {
  const running: number[] = [];
  const withData: number[] = [];
  for (const slot of await folder.slots()) {
    const storage = await folder.tryOpen(slot);
    if (!storage) running.push(slot);
    else if (await holdsData(storage).finally(() => storage.close())) withData.push(slot);
  }
  for (let slot = withData[0] ?? 0; ; slot++) {
    const storage = !running.includes(slot) && (await folder.tryOpen(slot));
    if (storage) return { slot, storage, siblings: [...running, ...withData].filter((other) => other !== slot) };
  }
}
