import { buffer, text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { WeftnetError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { fromJson } from '../../node/json-form.ts';
import { durationMs, meshCommand, wholeNumber } from '../flags.ts';
import { note, printResult } from '../output.ts';
import { orderedFlag, type StoreFlags, withStore } from '../stores.ts';
import { decode, encodingFlag, longNumbersFlag, maxInputChars, type ReadFlags } from '../text.ts';

interface PutFlags extends StoreFlags, ReadFlags {
  type: 'text' | 'json' | 'bytes';
  ifVersion?: number;
  ifAbsent?: boolean;
  ttl?: number;
}

async function* standardInput(): AsyncGenerator<Buffer> {
  if (process.stdin.isTTY) note('Type the value, then press Ctrl-D.');
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > maxInputChars) {
      throw new WeftnetError(
        'TOO_LARGE',
        `A value holds up to ${limits.maxValueBytes / 2 ** 20} MiB. Split the input.`,
      );
    }
    yield chunk;
  }
}

async function readValue(given: string | undefined, { type, encoding, longNumbers }: PutFlags): Promise<unknown> {
  if (type === 'bytes') return new Uint8Array(given === undefined ? await buffer(standardInput()) : Buffer.from(given));
  const input =
    given ?? (await text(decode(standardInput(), 'Without --type bytes, the input must be text, but it', encoding)));
  return type === 'json' ? fromJson(input, longNumbers) : input;
}

export const command: Command = meshCommand('put', 'Store a record', [
  'weftnet put users ada "Ada Lovelace"',
  `weftnet put users ada '{"born":1815}' --type json`,
  'weftnet put sessions 42 ada --ttl 30m',
  'weftnet put avatars ada --type bytes < ada.png',
  'weftnet put news 2024-01-31/launch "We are live" --ordered',
])
  .argument('<name>', 'the store')
  .argument('<key>', "the record's key")
  .argument('[value]', 'read from standard input if left out')
  .addOption(new Option('--type <type>', 'what the value is').choices(['text', 'json', 'bytes']).default('text'))
  .option('--ttl <time>', 'the record expires after so long, such as 30s or 2h', durationMs)
  .option('--if-version <version>', 'only if the record has this version', wholeNumber)
  .addOption(new Option('--if-absent', 'only if there is no such record').conflicts('ifVersion'))
  .addOption(orderedFlag)
  .addOption(encodingFlag)
  .addOption(longNumbersFlag)
  .action(async (name: string, key: string, given: string | undefined, flags: PutFlags): Promise<void> => {
    const { ifVersion, ifAbsent, ttl: ttlMs } = flags;
    const value = await readValue(given, flags);
    const { version } = await withStore(name, flags, (store, wait) =>
      store.put(key, value, { ...wait, ifVersion, ifAbsent, ttlMs }),
    );
    await printResult(flags, { version }, `Stored "${key}" in "${name}" as version ${version}.`);
  });
