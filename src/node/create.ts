import { realSurroundings } from '../platform/surroundings.ts';
import { nodeConfig } from './options.ts';
import type { AnyHandlers, Handlers, NodeOptions, WeftnetNode } from './types.ts';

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
