import type { Command } from 'commander';
import { noSuchRecord } from '../../records/outcomes.ts';
import { type MeshFlags, meshCommand, wholeNumber } from '../flags.ts';
import { printResult } from '../output.ts';
import { withStore } from '../stores.ts';

interface DeleteFlags extends MeshFlags {
  ifVersion?: number;
}

export const command: Command = meshCommand('delete', 'Delete a record', [
  'weftnet delete users ada',
  'weftnet delete users ada --if-version 12',
])
  .argument('<name>', 'the store')
  .argument('<key>', "the record's key")
  .option('--if-version <version>', 'only if the record has this version', wholeNumber)
  .action(async (name: string, key: string, flags: DeleteFlags): Promise<void> => {
    const { ifVersion } = flags;
    const deleted = await withStore(name, flags, (store, wait) => store.delete(key, { ...wait, ifVersion }));
    if (!deleted) throw noSuchRecord(name, key);
    await printResult(flags, { deleted }, `Deleted "${key}" from "${name}".`);
  });
