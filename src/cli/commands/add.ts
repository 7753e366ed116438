import type { Command } from 'commander';
import { transferredText } from '../bytes.ts';
import { withClient } from '../client.ts';
import { type MeshFlags, meshCommand, wholeNumber } from '../flags.ts';
import { note, printResult } from '../output.ts';
import { withTransferProgress } from '../progress.ts';

interface AddFlags extends MeshFlags {
  copies?: number;
}

export const command: Command = meshCommand('add', 'Store a file of any size, and print its id', [
  'weftnet add model.bin',
  'weftnet add backup.tar --copies 5',
  'tar -c photos | weftnet add -',
])
  .argument('<file>', 'its path, or - for standard input')
  .option('--copies <count>', 'how many nodes keep it (default: 3)', wholeNumber)
  .action(async (path: string, flags: AddFlags): Promise<void> => {
    await withClient(flags, async ({ files }, wait) => {
      const startMs = performance.now();
      const source = path === '-' ? process.stdin : path;
      const added = await withTransferProgress('Adding', (onProgress) =>
        files.add(source, { ...wait, copies: flags.copies, onProgress }),
      );
      await printResult(flags, added, added.id);
      if (!flags.json) note(`Added ${transferredText(added.size, startMs)}.`);
    });
  });
