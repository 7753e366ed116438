import { realPorts } from '../platform/ports.ts';
import { realSurroundings } from '../platform/surroundings.ts';
import type { FileCode } from './files.ts';
import { clientConfig, nodeConfig } from './options.ts';
import type { AnyHandlers, ConnectOptions, Handlers, NodeOptions, WeftnetClient, WeftnetNode } from './types.ts';

/** Starts a member of the mesh in this process. Resolves once it can serve, and waits until then. */
export async function createNode<H extends Handlers = AnyHandlers>(
  options: NodeOptions<H> = {},
): Promise<WeftnetNode<H>> {
  const config = nodeConfig(options, realSurroundings);
  options.signal?.throwIfAborted();
  // Loaded here so that a process which only connects never pays for the database or the replication.
  const { launchNode } = await import('./launch.ts');
  return (await launchNode(config)) as WeftnetNode<H>;
}

/** Reaches a mesh with the same data API as a node, but holds no shard and opens no port. */
export async function connect<H extends Handlers = AnyHandlers>(
  options: ConnectOptions = {},
): Promise<WeftnetClient<H>> {
  const { secrets, settings } = clientConfig(options, realSurroundings);
  const { startClient } = await import('./start-client.ts');
  return (await startClient(settings, realPorts(secrets), loadFiles)) as WeftnetClient as WeftnetClient<H>;
}

async function loadFiles(): Promise<FileCode> {
  const [{ openClientFiles }, { realFileSystem }] = await Promise.all([
    import('./client-files.ts'),
    import('../platform/file-system.ts'),
  ]);
  return { open: openClientFiles, fileSystem: realFileSystem };
}
