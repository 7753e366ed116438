import { Command } from 'commander';
import { version } from '../core/version.ts';
import { report } from './exit.ts';

// A command's code loads only when it is named, so that a short one does not pay for the others' libraries.
const commands: Record<string, () => Promise<{ command: Command }>> = {
  demo: () => import('./commands/demo.ts'),
  dev: () => import('./commands/dev.ts'),
  secret: () => import('./commands/secret.ts'),
  token: () => import('./commands/token.ts'),
  serve: () => import('./commands/serve.ts'),
  status: () => import('./commands/status.ts'),
  members: () => import('./commands/members.ts'),
  lookup: () => import('./commands/lookup.ts'),
  put: () => import('./commands/put.ts'),
  get: () => import('./commands/get.ts'),
  delete: () => import('./commands/delete.ts'),
  scan: () => import('./commands/scan.ts'),
  increment: () => import('./commands/increment.ts'),
  watch: () => import('./commands/watch.ts'),
  import: () => import('./commands/import.ts'),
  export: () => import('./commands/export.ts'),
  add: () => import('./commands/add.ts'),
  fetch: () => import('./commands/fetch.ts'),
  files: () => import('./commands/files.ts'),
  remove: () => import('./commands/remove.ts'),
  drain: () => import('./commands/drain.ts'),
  doctor: () => import('./commands/doctor.ts'),
  recover: () => import('./commands/recover.ts'),
  backup: () => import('./commands/backup.ts'),
  restore: () => import('./commands/restore.ts'),
  sim: () => import('./commands/sim.ts'),
};

const epilogue = `
Start here:
  weftnet demo                     see a mesh survive a crash
  weftnet dev                      run a local mesh; then, in another terminal:
  weftnet put users ada "Ada Lovelace"
  weftnet get users ada

Exit codes: 0 done, 1 not found, 2 bad usage or input, 3 the mesh could not do it.`;

async function dispatch(name: string | undefined): Promise<void> {
  const program = new Command('weftnet')
    .description('An encrypted peer-to-peer mesh with a durable, replicated store and no coordinator.')
    .version(version)
    .addHelpText('after', epilogue)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .exitOverride()
    .showHelpAfterError('Run "weftnet --help" for the commands.');
  const all = Object.entries(commands);
  const named = all.filter(([candidate]) => candidate === name);
  for (const { command } of await Promise.all((named.length > 0 ? named : all).map(([, load]) => load()))) {
    command.exitOverride().showHelpAfterError(`Run "weftnet ${command.name()} --help" for its flags and examples.`);
    program.addCommand(command);
  }
  await program.enablePositionalOptions().parseAsync();
}

/** Runs the command that the process was given. Resolves to whether it got to its end. */
export async function run(): Promise<boolean> {
  try {
    await dispatch(process.argv[2]);
    return true;
  } catch (error) {
    process.exitCode = report(error);
    return false;
  }
}
