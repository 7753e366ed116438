import type { Command } from 'commander';
import { backUp } from '../../node/operations/backup.ts';
import { realFileSystem } from '../../platform/file-system.ts';
import { sizeText } from '../bytes.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { contentsText, withOperator } from '../operator.ts';
import { printResult } from '../output.ts';
import { withTransferProgress } from '../progress.ts';
import { exitCodeOf, stopSignal } from '../signals.ts';

export const command: Command = meshCommand('backup', 'Save every record and file, while the mesh runs', [
  'weftnet backup mesh.backup',
])
  .argument('<file>', 'where to write; an earlier backup there is replaced once the new one is whole')
  .action(async (path: string, flags: MeshFlags): Promise<void> => {
    // The backup is not encrypted.
    process.umask(0o077);
    const signal = stopSignal();
    try {
      const report = await withOperator(flags, (client, wait) =>
        withTransferProgress('Backing up', (onProgress) =>
          backUp(client, realFileSystem, path, { ...wait, signal, onProgress }),
        ),
      );
      await printResult(flags, report, `Saved ${contentsText(report)}, in ${path} (${sizeText(report.bytes)}).`);
    } catch (error) {
      if (!signal.aborted) throw error;
      process.exitCode = exitCodeOf(signal.reason);
    }
  });
