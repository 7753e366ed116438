import type { Command } from 'commander';
import { noSuchFile } from '../../files/catalog.ts';
import { withClient } from '../client.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { printResult } from '../output.ts';

export const command: Command = meshCommand('remove', 'Remove a file, and free its space on every node', [
  'weftnet remove "$id"',
])
  .argument('<id>', 'as "weftnet add" printed it')
  .action(async (id: string, flags: MeshFlags): Promise<void> => {
    const removed = await withClient(flags, (client, wait) => client.files.remove(id, wait));
    if (!removed) throw noSuchFile(id);
    await printResult(flags, { removed }, `Removed ${id}.`);
  });
