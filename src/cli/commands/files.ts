import type { Command } from 'commander';
import type { FileInfo } from '../../files/types.ts';
import { sizeText } from '../bytes.ts';
import { withClient } from '../client.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { note, print, table } from '../output.ts';

const columns = {
  ID: ({ id }: FileInfo): string => id,
  SIZE: ({ size }: FileInfo): string => sizeText(size),
  COPIES: ({ holders, copies }: FileInfo): string => `${holders.length} of ${copies}`,
};

export const command: Command = meshCommand('files', 'List the files in the mesh', [
  'weftnet files',
  'weftnet files --json    # one a line, with its holders',
]).action(async (flags: MeshFlags): Promise<void> => {
  const files: FileInfo[] = [];
  await withClient(flags, async (client, wait) => {
    for await (const file of client.files.list(wait)) {
      if (flags.json) await print(JSON.stringify(file));
      else files.push(file);
    }
  });
  if (files.length > 0)
    await print(
      table(
        files.sort((a, b) => b.size - a.size),
        columns,
      ),
    );
  else if (!flags.json) note('There are no files. "weftnet add <file>" adds one.');
});
