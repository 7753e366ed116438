import type { Command } from 'commander';
import { withClient } from '../client.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { legendFor, memberColumns } from '../member-columns.ts';
import { note, printResult, table } from '../output.ts';

export const command: Command = meshCommand('members', 'List the nodes of the mesh', [
  'weftnet members',
  'weftnet members --seeds app-1:7946 --secret-file mesh.secret --json',
]).action(async (flags: MeshFlags): Promise<void> => {
  const members = await withClient(flags, (client, wait) => client.members(wait));
  await printResult(flags, members, table(members, { ID: ({ id }) => id, ...memberColumns }));
  if (!flags.json) note(legendFor(members));
});
