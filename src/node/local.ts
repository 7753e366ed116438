import { formatAddress, parseAddress } from '../core/address.ts';
import { WeftnetError } from '../core/errors.ts';
import type { Transport } from '../core/ports.ts';
import { LocalFolder } from '../platform/local-folder.ts';
import { type Claim, claimSlot } from './local-slots.ts';
import type { ClientPorts, NodePorts, NodeSettings } from './settings.ts';

type Lock = { close(): Promise<void> };

const lockPollMs = 20;
/** A turn at the lock takes a few tens of milliseconds, which is not worth a message. */
const quietMs = 1000;

/**
 * Starts one of several workers that share a data folder. They pick their subfolders one at a time, under a lock.
 * Only a worker that finds no sibling and no sibling's data may found the mesh, and it keeps the lock until it has:
 * should it die first, the next in line founds instead of waiting for it.
 */
export async function startLocalNode<Node>(
  dataDir: string,
  settings: NodeSettings,
  ports: ClientPorts,
  start: (settings: NodeSettings, ports: NodePorts) => Promise<Node>,
): Promise<Node> {
  const startedAt = ports.clock.now();
  const folder = await LocalFolder.open(dataDir);
  const seeds = await settings.seeds();
  const lock = await waitForLock(folder, settings, ports);
  try {
    const claim = await claimSlot(folder);
    // With seeds of its own the mesh is wider than this folder, and is founded through `expect` as usual.
    const selfContained = seeds.length === 0;
    let founding = selfContained && claim.siblings.length === 0;
    if (!founding) await lock.close();
    let address: string | undefined;
    const node = await start(
      {
        ...settings,
        ...(selfContained && { mayFound: founding, expect: undefined }),
        timeoutMs: settings.timeoutMs && Math.max(1, settings.timeoutMs - (ports.clock.now() - startedAt)),
        onWaiting: (reason) => settings.onWaiting?.(`${reason}${hint(folder, claim)}`),
        seeds: async () => (founding ? [] : [...seeds, ...(await folder.addresses()).filter((a) => a !== address)]),
        async advertise(bound) {
          // Workers share their options, so a port in `advertise` cannot be each one's own.
          const { host } = parseAddress(await settings.advertise(bound));
          address = formatAddress({ host, port: parseAddress(bound).port });
          await folder.leaveAddress(claim.slot, address);
          return address;
        },
      },
      { ...ports, transport: onAnyPort(ports.transport), storage: claim.storage },
    );
    founding = false;
    return node;
  } finally {
    await lock.close();
  }
}

async function waitForLock(folder: LocalFolder, settings: NodeSettings, { clock, random }: ClientPorts): Promise<Lock> {
  const { signal, onWaiting, timeoutMs = Number.POSITIVE_INFINITY } = settings;
  const reason = `Waiting for another worker to finish starting in ${folder.path}.`;
  const startedAt = clock.now();
  for (let told = false; ; ) {
    signal?.throwIfAborted();
    const lock = await folder.tryLock();
    if (lock) return lock;
    const waitedMs = clock.now() - startedAt;
    if (waitedMs >= timeoutMs) throw new WeftnetError('UNAVAILABLE', `The node did not start in time. ${reason}`);
    if (waitedMs >= quietMs && !told) {
      told = true;
      onWaiting?.(reason);
    }
    await new Promise<void>((resolve) => clock.after(lockPollMs * (0.5 + random.fraction()), resolve));
  }
}

function hint(folder: LocalFolder, { slot, siblings }: Claim): string {
  if (siblings.length === 0) return '';
  const count = siblings.length + 1;
  return (
    ` This worker has subfolder ${slot} of the ${count} that are used in ${folder.path}. Each holds votes and needs a ` +
    `worker of its own: if fewer than ${count} are running, start more, and drain those that you want to be rid of.`
  );
}

/** The port in `listen` goes to whichever worker comes first. The others take a free one. */
function onAnyPort(transport: Transport): Transport {
  return {
    connect: (address, signal) => transport.connect(address, signal),
    resolve: (seed) => transport.resolve(seed),
    listen: (address, accept) =>
      transport
        .listen(address, accept)
        .catch(() => transport.listen(formatAddress({ ...parseAddress(address), port: 0 }), accept)),
  };
}
