import { formatAddress, parseAddress } from '../../core/address.ts';
import type { Transport } from '../../core/ports.ts';
import { LocalFolder } from '../../platform/local-folder.ts';
import { Lifetime } from '../lifetime.ts';
import type { MeshNode } from '../mesh-node.ts';
import type { NodePorts, NodeSettings } from '../settings.ts';
import { startNode } from '../start.ts';
import { Caretaker } from './caretaker.ts';
import { claimSlot, lockPollMs } from './claim.ts';

/** A turn at the lock takes a few tens of milliseconds, which is not worth a message. */
const quietMs = 1000;
const ignore = (): void => {};

/**
 * Starts one of several workers that share a data folder. They pick their subfolders one at a time, under a lock.
 * Only a worker that finds no sibling and no sibling's data may found the mesh, and it keeps the lock until it has:
 * should it die first, the next in line founds instead of waiting for it.
 */
export async function startLocalNode(
  dataDir: string,
  settings: NodeSettings,
  ports: Omit<NodePorts, 'storage'>,
): Promise<MeshNode> {
  const folder = await LocalFolder.open(dataDir);
  // With seeds of its own the mesh is wider than this folder, and is founded through `expect` as usual.
  const isWhole = (await settings.seeds()).length === 0;
  const lifetime = new Lifetime(settings, ports);
  const { lock, slot, storage, hasSiblings } = await lifetime.startUp(settings.timeoutMs, async () => {
    const lock = await waitForLock(lifetime, folder);
    const claiming = claimSlot(lifetime.runtime, folder);
    lifetime.hold(() => claiming.then(({ storage }) => storage.close(), ignore).finally(() => lock.close()));
    const claim = await claiming;
    if (!isWhole || claim.hasSiblings) await lock.close();
    return { lock, ...claim };
  });

  const caretaker = new Caretaker(lifetime, folder, slot, (other, storage, signal) => {
    const own = { listen: onFreePort(settings.listen), mayFound: false, onWaiting: undefined, timeoutMs: undefined };
    return startNode({ ...inSlot(folder, other, settings), ...own, isStandIn: true, signal }, { ...ports, storage });
  });
  let isFounding = isWhole && !hasSiblings;
  const own = inSlot(folder, slot, settings);
  const node = await startNode(
    {
      ...own,
      ...(isWhole && { mayFound: isFounding, expect: undefined }),
      seeds: () => (isFounding ? [] : own.seeds()),
    },
    { ...ports, transport: onAnyPort(ports.transport), storage },
    lifetime,
  );
  isFounding = false;
  await lock.close();
  caretaker.adviseBy(node);
  return node;
}

function inSlot(folder: LocalFolder, slot: number, settings: NodeSettings): NodeSettings {
  let own: string | undefined;
  return {
    ...settings,
    async seeds() {
      const siblings = (await folder.addresses()).flatMap(({ address }) => (address && address !== own ? address : []));
      return [...(await settings.seeds()), ...siblings];
    },
    async advertise(bound) {
      // Workers share their options, so a port in `advertise` cannot be each one's own.
      const { host } = parseAddress(await settings.advertise(bound));
      own = formatAddress({ host, port: parseAddress(bound).port });
      await folder.leaveAddress(slot, own);
      return own;
    },
  };
}

function waitForLock({ runtime, waiting }: Lifetime, folder: LocalFolder): Promise<{ close(): Promise<void> }> {
  const { clock, tasks } = runtime;
  const quietUntil = clock.now() + quietMs;
  return tasks.retry(async () => {
    const lock = await folder.tryLock();
    if (!lock && clock.now() > quietUntil) waiting(`Waiting for another worker to finish starting in ${folder.path}.`);
    return lock;
  }, lockPollMs);
}

function onFreePort(address: string): string {
  return formatAddress({ ...parseAddress(address), port: 0 });
}

/** The port in `listen` goes to whichever worker comes first. The others take a free one. */
function onAnyPort(transport: Transport): Transport {
  return {
    connect: (address, signal) => transport.connect(address, signal),
    resolve: (seed) => transport.resolve(seed),
    listen: (address, accept) =>
      transport.listen(address, accept).catch(() => transport.listen(onFreePort(address), accept)),
  };
}
