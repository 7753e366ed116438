import type { Command } from 'commander';
import { toJson } from '../../node/json-form.ts';
import type { Entry, OrderedCollection } from '../../records/types.ts';
import { badInput } from '../exit.ts';
import { type MeshFlags, meshCommand, wholeNumber } from '../flags.ts';
import { note, writeAll } from '../output.ts';
import { withStore } from '../stores.ts';

const needOrder = ['gt', 'gte', 'lt', 'lte', 'reverse'] as const;

interface ScanFlags extends MeshFlags {
  gt?: string;
  gte?: string;
  lt?: string;
  lte?: string;
  prefix?: string;
  reverse?: boolean;
  limit?: number;
}

/** A key is quoted if it could be taken for more than a key, so that each record takes one line. */
function lineOf({ key, value }: Entry<unknown>): string {
  return `${/^"|\p{Cc}/u.test(key) ? toJson(key) : key}\t${toJson(value)}`;
}

async function scan(name: string, flags: ScanFlags): Promise<void> {
  const { gt, gte, lt, lte, prefix, reverse, limit, json } = flags;
  await withStore(name, flags, async (store, wait, kind) => {
    const misplaced = kind === 'hashed' && needOrder.find((flag) => flags[flag] !== undefined);
    if (misplaced) {
      const advice = 'Use --prefix, or export it and import that under a new name with --ordered.';
      throw badInput(`"${name}" is a hashed store, whose keys have no order for --${misplaced}. ${advice}`);
    }
    const query = kind === 'ordered' ? { gt, gte, lt, lte, reverse, limit } : {};
    let count = 0;
    async function* lines(): AsyncGenerator<string> {
      for await (const entry of (store as OrderedCollection).scan({ ...wait, ...query, prefix })) {
        yield `${json ? toJson({ key: entry.key, value: entry.value }) : lineOf(entry)}\n`;
        if (++count === limit) return;
      }
    }
    if (kind) await writeAll(lines());
    if (count === 0) note(`"${name}" has no ${kind ? 'such records' : 'records'}.`);
  });
}

export const command: Command = meshCommand('scan', 'Print the records in a range of keys', [
  'weftnet scan quakes --prefix 2011-03',
  'weftnet scan quakes --gte 2011-03-11 --lt 2011-03-12 --json',
  'weftnet scan quakes --reverse --limit 10',
])
  .argument('<name>', 'an ordered collection; a hashed store takes only --prefix and --limit, and comes in no order')
  .option('--gt <key>', 'only keys above this')
  .option('--gte <key>', 'only keys from this on')
  .option('--lt <key>', 'only keys below this')
  .option('--lte <key>', 'only keys up to this')
  .option('--prefix <text>', 'only keys that start with this')
  .option('--reverse', 'from the largest key down')
  .option('--limit <count>', 'stop after this many records', wholeNumber)
  .action(scan);
