// One of the demo's nodes. Its settings come as a message, which keeps the secret out of the process list.
import { rmSync } from 'node:fs';
import { messageOf } from '../../core/errors.ts';
import { createNode } from '../../node/create.ts';
import type { NodeOptions } from '../../node/types.ts';

export interface NodeReport {
  id?: string;
  failure?: string;
}

const demoFolder = process.argv[2] as string;

// The demo kills its nodes before it ends, so this happens only when it was itself killed.
function abandoned(): void {
  try {
    rmSync(demoFolder, { recursive: true, force: true, maxRetries: 3 });
  } finally {
    process.exit(1);
  }
}

const tell = (report: NodeReport): unknown => process.send?.(report, () => {});

// Ctrl-C reaches the whole group, and the demo decides what follows.
for (const signal of ['SIGINT', 'SIGHUP']) process.on(signal, () => {});
process.once('disconnect', abandoned);
if (!process.connected) abandoned();

process.once('message', (options: NodeOptions) => {
  createNode(options).then(
    ({ id }) => tell({ id }),
    (error: unknown) => tell({ failure: messageOf(error) }),
  );
});
