import type { FileContext } from '../context.ts';
import { Download } from '../transfer/download.ts';
import { Transfer } from '../transfer/transfer.ts';
import type { Copies } from './copies.ts';

/** A download into this node's copy. Nothing if there is no such file, or no room for it. */
export async function openCaching(
  context: FileContext,
  copies: Copies,
  id: string,
  transfer: Transfer,
): Promise<Download | undefined> {
  const record = await context.catalog.find(id, transfer.options);
  const copy = record && (await copies.borrow(record, transfer));
  return record && copy && Download.open(context, record, transfer, { copy });
}

/** Gets a cached copy, or mends the one that is here. */
export function cacheWhole(context: FileContext, copies: Copies, id: string): Promise<void> {
  return Transfer.run(context.runtime, undefined, async (transfer) => {
    await (await openCaching(context, copies, id, transfer))?.fill();
  });
}
