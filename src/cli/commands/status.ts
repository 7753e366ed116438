import type { Command } from 'commander';
import type { MeshStatus } from '../../node/types.ts';
import { withClient } from '../client.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { legendFor, memberColumns } from '../member-columns.ts';
import { counted, note, printResult, table } from '../output.ts';

const percent = (share: number): string => `${Math.round(share * 100)}%`;

function describe({ summary, shards, unavailable, underReplicated, members }: MeshStatus): string {
  const counts = `${counted(shards, 'shard')}: ${unavailable} unavailable, ${underReplicated} under-replicated`;
  const rows = table(members, {
    ID: ({ id }) => id.slice(0, 8),
    ...memberColumns,
    SHARDS: ({ replicas }) => replicas,
    LEADS: ({ leads }) => leads,
    'KEYS HELD': ({ keyShare }) => percent(keyShare),
    OWNED: ({ ownerShare }) => percent(ownerShare),
  });
  return `${summary}\n${counts}\n\n${rows}`;
}

export const command: Command = meshCommand('status', 'Show whether the mesh is healthy, and what each node holds', [
  'weftnet status',
  'weftnet status --json | jq -e ".underReplicated == 0"',
]).action(async (flags: MeshFlags): Promise<void> => {
  const status = await withClient(flags, (client, wait) => client.status(wait));
  await printResult(flags, status, describe(status));
  if (!flags.json) note(legendFor(status.members));
});
