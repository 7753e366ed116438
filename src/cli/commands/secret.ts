import type { Command } from 'commander';
import { type JsonFlag, newCommand } from '../flags.ts';
import { newSecret } from '../new-secret.ts';
import { printResult } from '../output.ts';

export const command: Command = newCommand('secret', 'Print a new secret for a mesh', [
  'export WEFTNET_SECRET=$(weftnet secret)',
  '(umask 077; weftnet secret > mesh.secret)',
]).action((flags: JsonFlag): Promise<void> => {
  const secret = newSecret();
  return printResult(flags, { secret }, secret);
});
