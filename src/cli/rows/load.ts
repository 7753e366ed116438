import { type Command, Option } from 'commander';
import { WeftnetError } from '../../core/errors.ts';
import { list } from '../flags.ts';
import { counted, note } from '../output.ts';
import { withProgress } from '../progress.ts';
import { encodingFlag, longNumbersFlag } from '../text.ts';
import { type Batch, CheckedFile, type FileFlags } from './checked-file.ts';
import { dateOrders } from './date-spellings.ts';

export function withFileFlags(command: Command): Command {
  return command
    .option(
      '--key <columns>',
      'the columns that identify a row, separated by commas; write one as Day:date or At:datetime to make it sort',
      list,
    )
    .addOption(
      new Option('--date-order <order>', 'how to read 01/02/2024 where the column does not show it').choices(
        dateOrders,
      ),
    )
    .addOption(new Option('--on-duplicate <row>', 'which of two rows with one key wins').choices(['first', 'last']))
    .addOption(encodingFlag)
    .addOption(longNumbersFlag);
}

export async function checkFile(path: string, flags: FileFlags): Promise<CheckedFile> {
  const file = await withProgress('Checking', (onProgress) => CheckedFile.check(path, flags, onProgress));
  for (const line of file.notes) note(line);
  return file;
}

/** Stores every record, reading the next batch while the mesh writes the last. */
export function load(file: CheckedFile, write: (batch: Batch) => Promise<unknown>): Promise<void> {
  return withProgress('Storing', async (onProgress) => {
    let stored = 0;
    onProgress(stored, file.records);
    let writing: Promise<void> | undefined;
    try {
      for await (const batch of file.batches()) {
        await writing;
        writing = write(batch).then(() => {
          stored += batch.length;
          onProgress(stored, file.records);
        });
        // Its failure is met at the next `await`, which may be a while.
        writing.catch(() => {});
      }
      await writing;
    } catch (error) {
      if (!(error instanceof WeftnetError) || !writing || error.code === 'WRONG_KIND') throw error;
      const progress = `At least ${stored} of ${counted(file.records, 'row')} were stored; it is safe to run this again.`;
      throw new WeftnetError(error.code, `${error.message} ${progress}`);
    }
  });
}
