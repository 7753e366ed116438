import type { Command } from 'commander';
import { DevFolder } from '../dev/dev-folder.ts';
import { runDevMesh } from '../dev/dev-mesh.ts';
import { importHandlers } from '../dev/handlers.ts';
import { dropWeftnetVariables, invocation } from '../environment.ts';
import { badInput } from '../exit.ts';
import { type JsonFlag, newCommand, wholeNumber } from '../flags.ts';
import { counted, note, printResult } from '../output.ts';
import { stopSignal } from '../signals.ts';

interface DevFlags extends JsonFlag {
  nodes?: number;
  handlers?: string;
}

const defaultNodes = 3;
// They all share one process, and its limit on open files.
const maxNodes = 20;

function welcome(seeds: string[], handlers: string | undefined): string {
  const calls = handlers
    ? `they run the handlers of ${handlers}. Restart after you change it.`
    : 'if you use call(), give them your handlers with --handlers.';
  return `A mesh of ${counted(seeds.length, 'node')} is running. In this folder, connect(), createNode() and every
command find it through weftnet.json. Try, in another terminal:

  ${invocation} put users ada "Ada Lovelace"
  ${invocation} get users ada

These nodes own most keys, so ${calls}
They have no own() jobs, so those of a program that joins them will mostly not run. To try
jobs, leave this mesh out and run copies of your program with createNode({ local: true }).
Ctrl-C stops it. The data stays in ${DevFolder.path}/.`;
}

export const command: Command = newCommand('dev', 'Run a local mesh that keeps its data between runs', [
  'weftnet dev',
  'weftnet dev --nodes 5 --handlers handlers.js',
])
  .option('--nodes <count>', `how many nodes (default: as last time, or ${defaultNodes})`, wholeNumber)
  .option('--handlers <module>', 'a file that exports `handlers`, which these nodes then run for the keys they own')
  .action(async (flags: DevFlags): Promise<void> => {
    if ((flags.nodes ?? 0) > maxNodes) throw badInput(`--nodes goes up to ${maxNodes}. For more, use "weftnet serve".`);
    const handlers = flags.handlers === undefined ? undefined : await importHandlers(flags.handlers);
    const signal = stopSignal();
    const overriding = dropWeftnetVariables().filter((name) => name === 'WEFTNET_SECRET' || name === 'WEFTNET_SEEDS');
    if (overriding.length > 0)
      note(`Unset ${overriding.join(' and ')} to use this mesh: variables win over weftnet.json.`);
    const folder = await DevFolder.open();
    try {
      const count = flags.nodes ?? (folder.addresses.length || defaultNodes);
      await runDevMesh(folder, { count, handlers }, signal, (seeds) =>
        printResult(flags, { event: 'ready', seeds }, welcome(seeds, flags.handlers)),
      );
    } finally {
      await folder.close();
    }
  });
