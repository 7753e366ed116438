import { createNode } from '../../node/create.ts';
import type { Handlers, WeftnetNode } from '../../node/types.ts';
import { nodeFailure } from '../exit.ts';
import { freeAddresses } from '../free-addresses.ts';
import { counted, note } from '../output.ts';
import { stopped } from '../signals.ts';
import { explainingWaits } from '../waiting.ts';
import type { DevFolder } from './dev-folder.ts';

// Restarted nodes wait out a lease before they vote, which is no cause for alarm.
const patienceMs = 8000;

/** Starts a node for each of the folder's addresses: all of them, or none. */
async function startNodes(
  folder: DevFolder,
  handlers: Handlers | undefined,
  stop: AbortSignal,
): Promise<WeftnetNode[]> {
  // The others would wait for ever for one that cannot start.
  const failure = new AbortController();
  const signal = AbortSignal.any([stop, failure.signal]);
  const { secret, addresses } = folder;
  const started = await explainingWaits(patienceMs, (onWaiting) =>
    Promise.all(
      addresses.map((listen, index) => {
        const place = { listen, advertise: listen, dataDir: folder.dataDir(index), local: false };
        const founding = { secret, seeds: [...addresses], expect: addresses.length };
        return createNode({ ...place, ...founding, handlers, signal, onWaiting }).catch((error: unknown) =>
          failure.abort(error),
        );
      }),
    ),
  );
  const nodes = started.filter((node) => node !== undefined);
  if (!failure.signal.aborted) return nodes;
  await Promise.all(nodes.map((node) => node.close()));
  throw failure.signal.reason;
}

/** Runs `count` nodes in this process until the signal aborts. Any more from an earlier run hand their data over first. */
export async function runDevMesh(
  folder: DevFolder,
  { count, handlers }: { count: number; handlers: Handlers | undefined },
  signal: AbortSignal,
  onReady: (seeds: string[]) => Promise<void>,
): Promise<void> {
  await folder.setAddresses(await freeAddresses(Math.max(count, folder.addresses.length), folder.addresses));
  let nodes: WeftnetNode[] = [];
  try {
    nodes = await startNodes(folder, handlers, signal);
    if (nodes.length > count) note(`Moving the data off ${counted(nodes.length - count, 'node')}.`);
    for (const surplus of nodes.slice(count).reverse()) {
      await surplus.drain({ signal });
      await surplus.close();
      nodes.pop();
      await folder.setAddresses(folder.addresses.slice(0, -1));
    }
    await onReady([...folder.addresses]);
    const cause = await Promise.race([stopped(signal), ...nodes.map((node) => node.closed)]);
    if (cause) throw nodeFailure(cause);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await Promise.all(nodes.map((node) => node.close()));
  }
}
