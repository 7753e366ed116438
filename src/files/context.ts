import { unanswered } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { Runtime } from '../core/tasks.ts';
import { trail } from '../overlays/tapestry/messages.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { Catalog } from './catalog.ts';
import { keyOfFile } from './manifest.ts';

/** How a node or a client reaches the mesh's files. */
export interface FileContext {
  readonly runtime: Runtime;
  readonly rpc: Rpc;
  readonly catalog: Catalog;
  readonly zone: string | undefined;
  /** Puts a question to some member: a node asks itself. */
  gateway<T>(ask: (member: Peer) => Promise<T>): Promise<T>;
}

/** The nodes that Tapestry says have some of a file, near ones first. None if it cannot say just now. */
export async function publishersOf({ rpc, gateway }: FileContext, id: string): Promise<Peer[]> {
  const found = await gateway((member) => rpc.call(member, trail, { key: keyOfFile(id), level: 0 })).catch(unanswered);
  return found?.holders ?? [];
}
