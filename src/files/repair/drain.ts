import { unanswered } from '../../core/errors.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import type { Copies } from '../holding/copies.ts';
import type { Copy } from '../holding/copy.ts';
import { Transfer } from '../transfer/transfer.ts';
import { type Keeper, pollMs } from './keeper.ts';
import { type RepairContext, Replicator } from './replicator.ts';

/** Moves every pinned copy to other nodes. Resolves to false if there are none to take them. */
export function drainCopies(
  context: RepairContext,
  copies: Copies,
  keeper: Keeper,
  options: WaitOptions | undefined,
): Promise<boolean> {
  const { runtime } = context;
  return Transfer.run(runtime, options, async (transfer) => {
    const since = runtime.clock.now();
    const trouble = 'other nodes do not take the files that this one holds. Check their disks and quotas.';
    const move = async (copy: Copy): Promise<boolean> => {
      const replicator = new Replicator(context, copy.id, true);
      const outcome = replicator.run();
      for (let movedBytes = 0; ; movedBytes = replicator.progress.movedBytes) {
        const standing = await transfer.wait(runtime.tasks.within(pollMs, outcome));
        if (standing?.kind === 'secure' && standing.copies === 0) return false;
        if (standing) break;
        if (replicator.progress.movedBytes > movedBytes) transfer.progressed();
        transfer.check(since, trouble);
      }
      await transfer.wait(keeper.reconcile(copy.id).catch(unanswered));
      if (copy.kind !== 'pinned' || copy.isDeleted) transfer.progressed();
      return true;
    };
    for (let round = 0; ; round++) {
      const pinned = copies.all().filter(({ kind }) => kind === 'pinned');
      if (pinned.length === 0 && !keeper.isPinning) return true;
      transfer.check(since, trouble);
      if (round > 0 || pinned.length === 0) await transfer.wait(runtime.tasks.sleep(pollMs / 4));
      for await (const hasTaker of transfer.inOrder(0, pinned.length, (at) => move(pinned[at] as Copy))) {
        if (!hasTaker) return false;
      }
    }
  });
}
