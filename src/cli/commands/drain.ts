import type { Command } from 'commander';
import { type DrainReport, drainMember } from '../../node/operations/drain.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { lostFileLines, withOperator } from '../operator.ts';
import { counted, printResult } from '../output.ts';
import { withProgress } from '../progress.ts';

function describe({ id, address, outcome, nodes, lostFiles }: DrainReport): string {
  const node = `Node ${id.slice(0, 8)} at ${address}`;
  return [
    outcome === 'drained'
      ? `${node} holds nothing now. Stop it and delete its folder; if it restarts, it takes data again.`
      : `${node} did not answer, and the mesh no longer counts on it.`,
    ...(nodes < 3 ? [`With ${counted(nodes, 'node')} left, the mesh survives no crash.`] : []),
    ...lostFileLines(lostFiles),
  ].join('\n');
}

export const command: Command = meshCommand(
  'drain',
  'Move everything off a node, or forget one that is dead for good',
  ['weftnet drain app-4:7946', 'weftnet drain 3f9a1c'],
)
  .argument('<node>', 'its id, the start of its id, or its address')
  .action(async (name: string, flags: MeshFlags): Promise<void> => {
    let total = 1;
    const report = await withOperator(flags, (client, wait) =>
      withProgress('Draining', (show) => {
        const onProgress = (remaining: number): void => {
          total = Math.max(total, remaining);
          show(total - remaining, total);
        };
        return drainMember(client, name, { ...wait, onProgress });
      }),
    );
    await printResult(flags, report, describe(report));
  });
