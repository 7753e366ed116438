import type { Command } from 'commander';
import { toJson } from '../../node/json-form.ts';
import { noSuchRecord } from '../../records/outcomes.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { print, write, writeRaw } from '../output.ts';
import { withStore } from '../stores.ts';

interface GetFlags extends MeshFlags {
  entry?: boolean;
}

function printValue(value: unknown): Promise<void> {
  const { isTTY } = process.stdout;
  if (typeof value === 'string') return value.endsWith('\n') ? write(value) : print(value);
  if (value instanceof Uint8Array && !isTTY) return writeRaw(value);
  return print(toJson(value, isTTY ? 2 : undefined));
}

export const command: Command = meshCommand('get', "Print a record's value", [
  'weftnet get users ada',
  'weftnet get users ada --entry',
  'weftnet get avatars ada > ada.png',
])
  .argument('<name>', 'the store')
  .argument('<key>', "the record's key")
  .option('--entry', 'print the key, the value and the version, as JSON')
  .action(async (name: string, key: string, flags: GetFlags): Promise<void> => {
    const entry = await withStore(name, flags, (store, wait) => store.getEntry(key, wait));
    if (!entry) throw noSuchRecord(name, key);
    const shown = flags.entry ? entry : entry.value;
    await (flags.json ? print(toJson(shown)) : printValue(shown));
  });
