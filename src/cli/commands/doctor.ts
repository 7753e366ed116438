import type { Command } from 'commander';
import { checks, diagnose, type Finding } from '../../node/operations/doctor.ts';
import { exitCodes } from '../exit.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { withOperator } from '../operator.ts';
import { counted, printResult } from '../output.ts';

function describe(nodes: number, findings: Finding[]): string {
  const lines = checks.flatMap((check) => {
    const own = findings.filter((finding) => finding.check === check);
    if (own.length === 0) return `ok       ${check}`;
    return own.map(({ severity, what, remedy }) => `${severity}  ${check}: ${what}\n         ${remedy}`);
  });
  return [`Examined ${counted(nodes, 'node')}.`, ...lines].join('\n');
}

export const command: Command = meshCommand(
  'doctor',
  'Check connections, clocks, disks, versions and copies, and say what to do',
  ['weftnet doctor', 'weftnet doctor --json | jq .findings'],
).action(async (flags: MeshFlags): Promise<void> => {
  const { nodes, findings } = await withOperator(flags, diagnose);
  const ok = findings.every(({ severity }) => severity !== 'problem');
  await printResult(flags, { ok, nodes, findings }, describe(nodes, findings));
  if (!ok) process.exitCode = exitCodes.failed;
});
