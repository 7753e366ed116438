import type { Storage } from '../core/ports.ts';
import { realFileSystem } from '../platform/file-system.ts';
import { realPorts } from '../platform/ports.ts';
import { realRoutes } from '../platform/routes.ts';
import { addressToAdvertise } from './advertise.ts';
import type { NodeConfig } from './options.ts';
import type { NodeSettings } from './settings.ts';
import { startNode } from './start.ts';
import type { WeftnetNode } from './types.ts';

/** Starts a node on the real ports. */
export async function launchNode(config: NodeConfig): Promise<WeftnetNode> {
  const { secrets, seeds, listen, advertise, expect, zone, fileQuotaBytes, handlers, dataDir } = config;
  const ports = { ...realPorts(secrets), fileSystem: realFileSystem };
  const settings: NodeSettings = {
    ...config.settings,
    ...{ listen, expect, zone, fileQuotaBytes, handlers },
    advertise: (bound) =>
      addressToAdvertise(bound, { advertise, seeds, transport: ports.transport, routes: realRoutes }),
  };
  if (config.local && dataDir !== null) {
    const { startLocalNode } = await import('./local/worker.ts');
    return startLocalNode(dataDir, settings, ports);
  }
  return startNode(settings, { ...ports, storage: await storageIn(dataDir) });
}

async function storageIn(dataDir: string | null): Promise<Storage> {
  if (dataDir === null) return new (await import('../core/memory-storage.ts')).MemoryStorage();
  return (await import('../platform/open-storage.ts')).openStorage(dataDir);
}
