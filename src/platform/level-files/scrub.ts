import { codeOf } from '../system-error.ts';
import { checkTableFile, liveFiles } from './check.ts';

/** All but the newest tables have about 1 MiB, so this goes through some 80 GiB a day. */
const betweenTablesMs = 1000;
const betweenRoundsMs = 60_000;

/** Checks the tables of an open database, slowly and over and over. Gives the function that stops it. */
export function scrub(location: string, onDamage: (error: unknown) => void): () => void {
  let due: number[] = [];
  let isStopped = false;
  let timer = setTimeout(step, betweenRoundsMs).unref();

  async function step(): Promise<void> {
    try {
      if (due.length === 0) due = [...(await liveFiles(location)).tables];
      const table = due.pop();
      if (table !== undefined) await checkTableFile(location, table);
    } catch (error) {
      // A table that a compaction has replaced is no damage, and nor is running out of file descriptors.
      if (!isStopped && ['', 'EIO'].includes(codeOf(error))) return onDamage(error);
    }
    if (!isStopped) timer = setTimeout(step, due.length > 0 ? betweenTablesMs : betweenRoundsMs).unref();
  }

  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}
