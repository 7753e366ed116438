import { type Command, Option } from 'commander';
import { WeftnetError } from '../../core/errors.ts';
import { badInput } from '../exit.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { note, writeAll } from '../output.ts';
import { type OnProgress, withProgress } from '../progress.ts';
import { exportFormats, type Scan } from '../rows/export-formats.ts';
import { marksOf } from '../rows/marks.ts';
import { withStore } from '../stores.ts';

interface ExportFlags extends MeshFlags {
  format: keyof typeof exportFormats;
  prefix?: string;
}

/** Resolves to the number of records. */
function exportStore(name: string, flags: ExportFlags, onProgress?: OnProgress): Promise<number> {
  return withStore(name, flags, async (store, wait, kind) => {
    if (!kind) throw new WeftnetError('NOT_FOUND', `The name "${name}" is unused: nothing was ever written to it.`);
    let count = 0;
    const scan: Scan = async function* () {
      count = 0;
      for await (const { key, value, expiresAt } of store.scan({ ...wait, prefix: flags.prefix })) {
        count++;
        onProgress?.(count);
        yield { key, value, marks: marksOf(expiresAt, kind) };
      }
    };
    await writeAll(exportFormats[flags.format](scan));
    return count;
  });
}

export const command: Command = meshCommand('export', 'Print every record, in a form that "import" restores', [
  'weftnet export cities > cities.jsonl',
  'weftnet export cities --format csv > cities.csv',
  'weftnet export cities --prefix Japan/ | head',
])
  .argument('<name>', 'the store')
  .addOption(new Option('--format <format>', 'what to write').choices(Object.keys(exportFormats)).default('jsonl'))
  .option('--prefix <text>', 'only keys that start with this')
  .action(async (name: string, flags: ExportFlags): Promise<void> => {
    if (flags.json && !flags.format.startsWith('json'))
      throw badInput(`Choose either --json or --format ${flags.format}.`);
    // A bar would get mixed up with records that go to the same terminal.
    const count = await (process.stdout.isTTY
      ? exportStore(name, flags)
      : withProgress('Records read', (onProgress) => exportStore(name, flags, onProgress)));
    if (count === 0) note(`"${name}" has no records${flags.prefix ? ' with that prefix' : ''}.`);
  });
