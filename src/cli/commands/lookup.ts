import type { Command } from 'commander';
import { withClient } from '../client.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { printResult } from '../output.ts';

export const command: Command = meshCommand('lookup', 'Say which node owns a key', [
  'weftnet lookup lobby',
  'weftnet lookup lobby --json',
])
  .argument('<key>', 'any key; it has one owner, whichever stores hold it')
  .action(async (key: string, flags: MeshFlags): Promise<void> => {
    const found = await withClient(flags, (client, wait) => client.lookup(key, wait));
    const { owner, fence } = found;
    await printResult(flags, found, `${owner.address} (${owner.id}) owns "${key}", with fence ${fence}.`);
  });
