import { type Command, Option } from 'commander';
import type { Entry } from '../../records/types.ts';
import { badInput } from '../exit.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { note, writeAll } from '../output.ts';
import { type OnProgress, withProgress } from '../progress.ts';
import { exportFormats } from '../rows/export-formats.ts';
import { withStore } from '../stores.ts';

interface ExportFlags extends MeshFlags {
  format: keyof typeof exportFormats;
  prefix?: string;
}

async function exportStore(
  name: string,
  flags: ExportFlags,
  onProgress?: OnProgress,
): Promise<{ count: number; isOrdered: boolean }> {
  let count = 0;
  const isOrdered = await withStore(name, flags, async (store, wait, kind) => {
    async function* scan(): AsyncGenerator<Entry<unknown>> {
      count = 0;
      for await (const entry of store.scan({ ...wait, prefix: flags.prefix })) {
        count++;
        onProgress?.(count);
        yield entry;
      }
    }
    await writeAll(exportFormats[flags.format](scan));
    return kind === 'ordered';
  });
  return { count, isOrdered };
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
    const { count, isOrdered } = await (process.stdout.isTTY
      ? exportStore(name, flags)
      : withProgress('Records read', (onProgress) => exportStore(name, flags, onProgress)));
    if (count === 0) note(`"${name}" has no records${flags.prefix ? ' with that prefix' : ''}.`);
    else if (isOrdered) note(`"${name}" is an ordered collection. To restore it as one, import it with --ordered.`);
  });
