import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import type { Peer } from '../../core/ids.ts';
import { type Damage, type LostRange, type RecoveryReport, recover } from '../../node/operations/recover.ts';
import { badInput } from '../exit.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { lostFileLines, withOperator } from '../operator.ts';
import { counted, note, printResult } from '../output.ts';

/** Longer than elsewhere, since leases must run out and elections end before anything can be judged. */
const defaultTimeoutMs = 30_000;

const listed = (peers: Peer[]): string =>
  peers.map(({ id, address }) => `${address} (${id.slice(0, 8)})`).join(', ') || 'none that these know of';

function rangeText(range: LostRange): string {
  if (range.kind === 'hashed') return `  ${(100 * range.share).toPrecision(3)}% of the keys of every hashed store`;
  const from = range.gte === '' ? 'its start' : JSON.stringify(range.gte);
  return `  "${range.name}", from ${from} to ${range.lt === undefined ? 'its end' : `before ${JSON.stringify(range.lt)}`}`;
}

function warningOf({ survivors, missing, shards, lostRanges }: Damage): string {
  return [
    `Answering: ${listed(survivors)}`,
    `Missing:   ${listed(missing)}`,
    '',
    `${counted(shards, 'shard')} would go on from a surviving copy. Writes that reached only the missing nodes are lost,`,
    'even if they were acknowledged, and so are files that only those nodes held.',
    ...(lostRanges.length > 0
      ? ['No copy is left of these, which would start empty:', ...lostRanges.map(rangeText)]
      : []),
    '',
    'A node that does not answer now can never return with its data. If you can start one again, do that instead.',
    'Make sure that the missing nodes are stopped, and not merely cut off.',
  ].join('\n');
}

async function isConfirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) throw badInput('Nothing was changed. To go ahead without a terminal, add --yes.');
  process.stderr.write('\nType "recover" to go ahead: ');
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return value?.trim() === 'recover';
}

function describe({ outcome, shards, survivors, lostRanges, lostFiles }: RecoveryReport): string {
  if (outcome === 'unneeded') return 'Every shard has its majority, so there is nothing to recover.';
  return [
    `Recovered ${counted(shards, 'shard')}. The mesh serves again, on ${counted(survivors.length, 'node')}.`,
    ...(lostRanges.length > 0 ? ['These are lost, and now empty:', ...lostRanges.map(rangeText)] : []),
    ...lostFileLines(lostFiles),
    'Start new nodes with empty folders, then run "weftnet doctor".',
  ].join('\n');
}

export const command: Command = meshCommand(
  'recover',
  'Go on with the nodes that are left, after a majority is lost for good',
  ['weftnet recover', 'weftnet recover --yes --json'],
  '30s',
)
  .option('--yes', 'do not ask first')
  .action(async (flags: MeshFlags & { yes?: boolean }): Promise<void> => {
    const confirm = (damage: Damage): boolean | Promise<boolean> => {
      note(warningOf(damage));
      return flags.yes || isConfirmed();
    };
    const wait = { timeoutMs: flags.timeout ?? defaultTimeoutMs };
    const report = await withOperator(flags, (client) => recover(client, confirm, wait));
    if (report.outcome === 'declined') throw badInput('Nothing was changed.');
    await printResult(flags, report, describe(report));
  });
