import type { Command } from 'commander';
import { tokenInEnvironment } from '../../http/token.ts';
import { nodeConfig } from '../../node/options.ts';
import { realSurroundings } from '../../platform/surroundings.ts';
import { deriveHttpToken } from '../../platform/tls-keys.ts';
import { connectOptions, type MeshFlags, newCommand } from '../flags.ts';
import { printResult } from '../output.ts';

function derivedToken(flags: MeshFlags): string {
  const [preferred] = nodeConfig(connectOptions(flags), realSurroundings).secrets;
  return deriveHttpToken(preferred as string);
}

export const command: Command = newCommand('token', 'Print the token for the HTTP API and the status page', [
  'weftnet token --secret-file mesh.secret',
  'curl -H "Authorization: Bearer $(weftnet token)" http://127.0.0.1:7947/v1/status',
])
  .option('--secret-file <path>', 'a file with the secret (default: WEFTNET_* variables, then weftnet.json)')
  .action((flags: MeshFlags): Promise<void> => {
    const token = tokenInEnvironment() ?? derivedToken(flags);
    return printResult(flags, { token }, token);
  });
