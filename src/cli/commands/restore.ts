import { type Command, Option } from 'commander';
import { type RestoreOptions, type RestoreReport, restore } from '../../node/operations/restore.ts';
import { realFileSystem } from '../../platform/file-system.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { contentsText, withOperator } from '../operator.ts';
import { counted, printResult } from '../output.ts';
import { withProgress } from '../progress.ts';

function describe(report: RestoreReport): string {
  const { kept, expired } = report;
  return [
    `Restored ${contentsText(report)}.`,
    ...(kept > 0 ? [`Kept ${counted(kept, 'record')} that the mesh already had.`] : []),
    ...(expired > 0 ? [`Left out ${counted(expired, 'record')} that had expired.`] : []),
  ].join('\n');
}

export const command: Command = meshCommand('restore', 'Verify a backup, then write it into a mesh of any size', [
  'weftnet restore mesh.backup',
  'weftnet restore mesh.backup --existing keep',
])
  .argument('<file>', 'what "backup" wrote')
  .addOption(
    new Option(
      '--existing <choice>',
      'what to do with records that the mesh has (default: refuse a name that has any)',
    ).choices(['keep', 'overwrite']),
  )
  .action(async (path: string, flags: MeshFlags & Pick<RestoreOptions, 'existing'>): Promise<void> => {
    const report = await withOperator(flags, (client, wait) =>
      withProgress('Restoring', (onProgress) =>
        restore(client, realFileSystem, path, { ...wait, existing: flags.existing, onProgress }),
      ),
    );
    await printResult(flags, report, describe(report));
  });
