import type { Storage } from '../../core/ports.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { LocalFolder } from '../../platform/local-folder.ts';

export interface Claim {
  readonly slot: number;
  readonly storage: Storage;
  /** Whether a node runs in another subfolder, or has left data there. */
  readonly hasSiblings: boolean;
}

export const lockPollMs = 20;
/** A worker that takes longer to give a subfolder back may be stuck. */
const recallLimitMs = 5000;

async function holdsData(storage: Storage): Promise<boolean> {
  const { entries } = await storage.read({ gte: '', lt: '\xff'.repeat(8), limit: 1, maxBytes: 1 });
  return entries.length > 0;
}

/**
 * Takes the free subfolder with data that was started last, since its votes are the likeliest to be needed; or else
 * one that a stand-in runs; or else an empty one. The caller holds the folder's lock, so nobody mistakes this look
 * inside for a running node.
 */
export async function claimSlot(runtime: Runtime, folder: LocalFolder): Promise<Claim> {
  const running: number[] = [];
  const withData: number[] = [];
  await folder.finishRemoving();
  for (const slot of await folder.slots()) {
    const storage = await folder.tryOpen(slot);
    if (!storage) running.push(slot);
    else if (await holdsData(storage).finally(() => storage.close())) withData.push(slot);
  }
  const take = async (slot: number, patienceMs: number): Promise<Claim | undefined> => {
    const storage = await takeBack(runtime, folder, slot, patienceMs);
    return storage ? { slot, storage, hasSiblings: [...running, ...withData].some((one) => one !== slot) } : undefined;
  };
  for (const slot of withData.length > 0 ? [] : running) {
    const claim = (await folder.isLent(slot)) && (await take(slot, recallLimitMs));
    if (claim) return claim;
  }
  for (let slot = withData[0] ?? 0; ; slot++) {
    const claim = !running.includes(slot) && (await take(slot, 0));
    if (claim) return claim;
  }
}

async function takeBack(
  { clock, tasks }: Runtime,
  folder: LocalFolder,
  slot: number,
  patienceMs: number,
): Promise<Storage | false> {
  const until = clock.now() + patienceMs;
  await folder.setLent(slot, false);
  return tasks.retry(async () => (await folder.tryOpen(slot)) ?? (clock.now() < until && undefined), lockPollMs);
}
