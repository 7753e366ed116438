import type { Command } from 'commander';
import { toJson } from '../../node/json-form.ts';
import type { Change } from '../../records/types.ts';
import { badInput } from '../exit.ts';
import { meshCommand, wholeNumber } from '../flags.ts';
import { note, print } from '../output.ts';
import { orderedFlag, type StoreFlags, withStore } from '../stores.ts';

interface WatchFlags extends StoreFlags {
  prefix?: string;
  initial?: boolean;
  limit?: number;
}

/** The key is quoted, so that each change takes one line whatever it holds. */
function lineOf({ type, key, value }: Change<unknown>): string {
  return type === 'put' ? `put ${toJson(key)} ${toJson(value)}` : `delete ${toJson(key)}`;
}

export const command: Command = meshCommand('watch', 'Print changes to records as they happen', [
  'weftnet watch users',
  'weftnet watch users --prefix eu/ --initial --json',
  'weftnet watch jobs report --limit 1',
])
  .argument('<name>', 'the store')
  .argument('[key]', 'only this key')
  .option('--prefix <text>', 'only keys that start with this')
  .option('--initial', 'print the existing records first')
  .option('--limit <count>', 'stop after this many changes', wholeNumber)
  .addOption(orderedFlag)
  .action(async (name: string, key: string | undefined, flags: WatchFlags): Promise<void> => {
    const { prefix, initial, json, limit } = flags;
    if (key !== undefined && prefix !== undefined) throw badInput('Give a key or --prefix, not both.');
    await withStore(name, flags, async (store, wait) => {
      const changes = await store.watch({ ...wait, key, prefix, initial });
      // A script can wait for this line before it writes.
      note(`Watching "${name}".`);
      let printed = 0;
      for await (const change of changes) {
        await print(json ? toJson(change) : lineOf(change));
        if (++printed === limit) break;
      }
    });
  });
