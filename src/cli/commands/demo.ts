import { writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { abortable } from '../../core/abort.ts';
import { DemoMesh } from '../demo/demo-mesh.ts';
import { type DemoData, type Narrate, surviveCrash } from '../demo/story.ts';
import { timeZoneLines } from '../demo/time-zones.ts';
import { dropWeftnetVariables, invocation } from '../environment.ts';
import { badInput } from '../exit.ts';
import { type JsonFlag, newCommand } from '../flags.ts';
import { counted, note, print, printResult, secondsSince } from '../output.ts';
import type { FileFlags } from '../rows/checked-file.ts';
import { checkFile, withFileFlags } from '../rows/load.ts';
import { exitCodeOf, stopSignal } from '../signals.ts';

async function userData(path: string, flags: FileFlags): Promise<DemoData> {
  const file = await checkFile(resolve(path), flags);
  if (file.records === 0) throw badInput(`${path} has no rows to load.`);
  return { file, noun: 'row', source: basename(path) };
}

async function timeZones(folder: string): Promise<DemoData> {
  const path = join(folder, 'time-zones.jsonl');
  await writeFile(path, timeZoneLines());
  return { file: await checkFile(path, { key: ['zone'] }), noun: 'time zone', source: "Node's own list" };
}

async function demo(path: string | undefined, flags: JsonFlag & FileFlags): Promise<void> {
  if (path === undefined && flags.key) throw badInput('--key needs a file, as in: weftnet demo cities.csv --key id');
  const startMs = performance.now();
  const given = path === undefined ? undefined : await userData(path, flags);
  const narrate: Narrate = flags.json ? async (line) => note(line) : print;
  const signal = stopSignal();
  const home = process.cwd();
  const mesh = new DemoMesh();
  try {
    // Away from the user's settings, the demo can neither be upset by them nor touch a real mesh.
    dropWeftnetVariables();
    process.chdir(mesh.folder);
    const data = given ?? (await timeZones(mesh.folder));
    const outcome = await abortable(surviveCrash(mesh, data, narrate, signal), signal);
    const verdict = `Nothing was lost: ${counted(outcome.equal, data.noun)} survived the crash. ${secondsSince(startMs)} in all.`;
    await printResult(flags, outcome, `\n${verdict}\nNext, "${invocation} dev" runs a mesh for your own code.`);
  } catch (error) {
    if (!signal.aborted) throw error;
    process.exitCode = exitCodeOf(signal.reason);
  } finally {
    process.chdir(home);
    await mesh.remove();
  }
}

export const command: Command = withFileFlags(
  newCommand('demo', 'Start five nodes, load data, kill one, and check that nothing is lost', [
    'weftnet demo',
    'weftnet demo cities.csv --key id',
  ]),
)
  .argument('[file]', "CSV, TSV, JSON or JSON Lines (default: Node's list of time zones)")
  .action(demo);
