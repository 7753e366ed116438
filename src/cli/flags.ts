import { readFileSync } from 'node:fs';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { ConnectOptions } from '../node/types.ts';
import { codeOf } from '../platform/system-error.ts';
import { badInput } from './exit.ts';

export interface JsonFlag {
  json?: boolean;
}

export interface MeshFlags extends JsonFlag {
  seeds?: string[];
  secretFile?: string;
  timeout?: number;
  zone?: string;
}

export function wholeNumber(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a whole number above 0.');
}

/** Items separated by commas. Repeating the flag adds more. */
export function list(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((item) => item.trim())].filter(Boolean);
}

const unitMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function durationMs(text: string): number {
  const [, amount, unit = 'ms'] = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)?$/.exec(text) ?? [];
  const ms = Math.ceil(Number(amount) * (unitMs[unit] as number));
  if (ms > 0) return ms;
  throw new InvalidArgumentError('Give a time such as 500ms, 30s or 2m.');
}

/** A command with `--json` and with examples in its help. */
export function newCommand(name: string, summary: string, examples: string[]): Command {
  return new Command(name)
    .description(summary)
    .option('--json', 'print JSON')
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}

/** A command that reaches a mesh. */
export function meshCommand(name: string, summary: string, examples: string[], timeout = '10s'): Command {
  // Without this, `--secret=...` would be an unknown flag, which the error message repeats in full.
  const secret = new Option('--secret [secret]').hideHelp().argParser(() => {
    throw badInput('Other users can read a flag in the process list. Set WEFTNET_SECRET, or use --secret-file.');
  });
  return newCommand(name, summary, examples)
    .optionsGroup('Reaching the mesh (default: WEFTNET_* variables, then weftnet.json):')
    .option('--seeds <addresses>', 'host:port of some members, separated by commas', list)
    .option('--secret-file <path>', 'a file with the secret; one a line while rotating')
    .option(
      '--timeout <time>',
      `how long to wait without progress, such as 500ms or 30s (default: ${timeout})`,
      durationMs,
    )
    .addOption(secret)
    .optionsGroup('Options:');
}

/** A path that cannot be read is not repeated, since it may be the secret itself. */
function readSecretFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw badInput(`--secret-file must name a file that can be read (${codeOf(error)}).`);
  }
}

function readSecrets(path: string): string[] {
  const secrets = readSecretFile(path)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
  if (secrets.length === 0) throw badInput(`${path} is empty. Fill it with: weftnet secret > ${path}`);
  return secrets;
}

export function connectOptions({ seeds, secretFile, timeout, zone }: MeshFlags): ConnectOptions {
  return { seeds, zone, secret: secretFile === undefined ? undefined : readSecrets(secretFile), timeoutMs: timeout };
}
