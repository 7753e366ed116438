import { realSurroundings } from '../platform/surroundings.ts';
import type { FileCode } from './files.ts';
import { clientConfig } from './options.ts';
import type { AnyHandlers, ConnectOptions, Handlers, WeftnetClient } from './types.ts';

/** Reaches a mesh with the same data API as a node, but holds no shard and opens no port. */
export async function connect<H extends Handlers = AnyHandlers>(
  options: ConnectOptions = {},
): Promise<WeftnetClient<H>> {
  const { secrets, settings } = clientConfig(options, realSurroundings);
  // Loaded here so that importing the package costs next to nothing.
  const [{ startClient }, { realPorts }] = await Promise.all([
    import('./start-client.ts'),
    import('../platform/ports.ts'),
  ]);
  return (await startClient(settings, realPorts(secrets), loadFiles)) as WeftnetClient as WeftnetClient<H>;
}

async function loadFiles(): Promise<FileCode> {
  const [{ openClientFiles }, { realFileSystem }] = await Promise.all([
    import('./client-files.ts'),
    import('../platform/file-system.ts'),
  ]);
  return { open: openClientFiles, fileSystem: realFileSystem };
}
