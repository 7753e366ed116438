import { type Command, InvalidArgumentError } from 'commander';
import { hasCode } from '../../core/errors.ts';
import { badInput } from '../exit.ts';
import { durationMs, meshCommand } from '../flags.ts';
import { print } from '../output.ts';
import { orderedFlag, type StoreFlags, withStore } from '../stores.ts';

interface IncrementFlags extends StoreFlags {
  ttl?: number;
}

/** `Number` alone would take an empty text for 0. */
function amount(text: string): number {
  if (/^[+-]?(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number such as 5, -1 or 0.25.');
}

export const command: Command = meshCommand('increment', 'Add to a number, and print the result', [
  'weftnet increment visits home',
  'weftnet increment stock apples -3',
  'weftnet increment logins ada --ttl 1m',
])
  .argument('<name>', 'the store')
  .argument('<key>', "the record's key; a missing record counts as 0")
  .argument('[by]', 'how much to add', amount, 1)
  .option('--ttl <time>', 'if this creates the record, it expires after so long, such as 30s or 2h', durationMs)
  .addOption(orderedFlag)
  .action(async (name: string, key: string, by: number, flags: IncrementFlags): Promise<void> => {
    const ttlMs = flags.ttl;
    const sum = await withStore(name, flags, (store, wait) =>
      store.increment(key, by, { ...wait, ttlMs }).catch(async (error: unknown) => {
        if (!hasCode(error, 'INVALID_ARGUMENT') || typeof (await store.get(key, wait)) !== 'string') throw error;
        throw badInput(`${error.message} It holds text, which "put" stores by default. Put a number with --type json.`);
      }),
    );
    await print(String(sum));
  });
