import type { Command } from 'commander';
import { meshCommand } from '../flags.ts';
import { counted, printResult, secondsSince } from '../output.ts';
import type { FileFlags } from '../rows/checked-file.ts';
import { checkFile, load, withFileFlags } from '../rows/load.ts';
import { orderedFlag, type StoreFlags, withStore } from '../stores.ts';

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
    await withStore(name, flags, (store, wait) => load(file, store, wait));
    const { records, duplicates } = file;
    const skipped = duplicates > 0 ? `, and skipped ${counted(duplicates, 'duplicate')}` : '';
    const text = `Imported ${counted(records, 'row')} into "${name}" in ${secondsSince(startMs)}${skipped}.`;
    await printResult(flags, { imported: records, duplicates }, text);
  });
