import type { Command } from 'commander';
import type { WaitOptions } from '../../core/wait-options.ts';
import { runBulk } from '../../records/bulk.ts';
import type { Kind } from '../../records/layout.ts';
import type { Store } from '../../records/types.ts';
import { meshCommand } from '../flags.ts';
import { counted, note, printResult, secondsSince } from '../output.ts';
import type { Batch, CheckedFile, FileFlags } from '../rows/checked-file.ts';
import { checkFile, load, withFileFlags } from '../rows/load.ts';
import { orderedFlag, type StoreFlags, withStore } from '../stores.ts';

/** Resolves to the number of rows that it left out, since their time was over. */
async function storeBatch(file: CheckedFile, batch: Batch, store: Store, wait: WaitOptions): Promise<number> {
  const lasting = batch.filter(([key]) => file.expiresAt(key) === undefined);
  const expiring = batch.filter(([key]) => file.expiresAt(key) !== undefined);
  await store.putMany(lasting, wait);
  let expired = 0;
  // `putMany` has one TTL for all of its records.
  await runBulk(expiring, {
    async run([key, value]) {
      const ttlMs = (file.expiresAt(key) as number) - Date.now();
      if (ttlMs > 0) await store.put(key, value, { ...wait, ttlMs });
      else expired++;
    },
  });
  return expired;
}

export const command: Command = withFileFlags(
  meshCommand('import', 'Store each row of a CSV, TSV, JSON or JSON Lines file', [
    'weftnet import cities cities.csv --key id',
    'weftnet import prices prices.jsonl --key shop,item --on-duplicate last',
    'weftnet import sales sales.csv --key Day:date,shop --ordered',
    'weftnet import copy cities-export.jsonl',
  ]),
)
  .argument('<name>', 'the store')
  .argument('<file>', 'checked in full before anything is written; one from "weftnet export" needs no --key')
  .addOption(orderedFlag)
  .action(async (name: string, path: string, flags: StoreFlags & FileFlags): Promise<void> => {
    const startMs = performance.now();
    const file = await checkFile(path, flags);
    let expired = 0;
    const storeAll = (store: Store, wait: WaitOptions, kind: Kind | undefined): Promise<void> => {
      if (file.isOrdered && kind === 'hashed')
        note(`"${name}" is already a hashed store, so these keys lose their order.`);
      return load(file, async (batch) => {
        const skipped = await storeBatch(file, batch, store, wait);
        expired += skipped;
      });
    };
    await withStore(name, flags, storeAll, flags.ordered || file.isOrdered);
    const { duplicates } = file;
    const imported = file.records - expired;
    const skips = [duplicates > 0 && counted(duplicates, 'duplicate'), expired > 0 && counted(expired, 'expired row')];
    const skipped = skips.some(Boolean) ? `, and skipped ${skips.filter(Boolean).join(' and ')}` : '';
    const text = `Imported ${counted(imported, 'row')} into "${name}" in ${secondsSince(startMs)}${skipped}.`;
    await printResult(flags, { imported, duplicates, expired }, text);
  });
