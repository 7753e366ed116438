import { messageOf, unanswered } from '../../core/errors.ts';
import type { Transport } from '../../core/ports.ts';
import type { Tasks } from '../../core/tasks.ts';
import { version } from '../../core/version.ts';
import type { MeshNode } from '../mesh-node.ts';
import type { NodeRecord } from '../node-record.ts';
import type { NodePorts } from '../settings.ts';
import type { Era } from './era.ts';
import * as protocol from './protocol.ts';
import { serveRecovery } from './serve-recovery.ts';

const drainPollMs = 200;
const dialTimeoutMs = 2000;

/** A node's side of the operator's commands. It answers while the node still waits for a majority. */
export function serveOperations(node: MeshNode, ports: NodePorts, record: NodeRecord, era: Era): void {
  const { rpc, runtime, shards } = node;
  const pinned = (): protocol.PinnedFile[] => node.fileParts.host.copies.all().filter(({ kind }) => kind === 'pinned');

  serveRecovery(node, record, era, pinned);
  rpc.handle(protocol.forgetMethod, (ids) => void shards.placement.forget(ids));

  let draining: Promise<protocol.DrainState> | undefined;
  rpc.handle(protocol.drainMethod, async (timeoutMs) => {
    draining ??= node.drain({ timeoutMs }).then(
      () => ({ kind: 'drained' }),
      (error: unknown) => ({ kind: 'failed', message: messageOf(error) }),
    );
    const outcome = await runtime.tasks.within(drainPollMs, draining);
    if (outcome?.kind === 'failed') draining = undefined;
    return outcome ?? { kind: 'working' as const, remaining: shards.host.held.size + pinned().length };
  });

  rpc.handle(protocol.vitalsMethod, async () => {
    const { folder } = ports.storage;
    const freeBytes = folder === undefined ? undefined : await ports.fileSystem.freeBytes(folder).catch(unanswered);
    return { version, wall: runtime.clock.wall(), isDurable: folder !== undefined, freeBytes };
  });
  rpc.handle(protocol.dialMethod, (addresses) =>
    Promise.all(addresses.map((address) => troubleDialling(runtime.tasks, ports.transport, address))),
  );
}

/** A link would not show it, since one that the other side opened, or a relay, serves as well. */
async function troubleDialling(tasks: Tasks, transport: Transport, address: string): Promise<string | undefined> {
  const controller = new AbortController();
  const timer = tasks.after(dialTimeoutMs, () => controller.abort());
  try {
    (await transport.connect(address, controller.signal)).close();
    return undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    timer.cancel();
  }
}
