import type { WaitOptions } from '../core/wait-options.ts';
import type { MeshClient } from '../node/mesh-client.ts';
import { withClient } from './client.ts';
import type { MeshFlags } from './flags.ts';
import { counted } from './output.ts';

/** Connects for a command that needs more of the client than its public face. */
export function withOperator<T>(
  flags: MeshFlags,
  use: (client: MeshClient, wait: WaitOptions) => Promise<T>,
): Promise<T> {
  return withClient(flags, (client, wait) => use(client as MeshClient, wait));
}

export function lostFileLines(ids: readonly string[]): string[] {
  if (ids.length === 0) return [];
  const heading = `No node that answers holds ${counted(ids.length, 'file')}. Restore, add again or remove each:`;
  return [heading, ...ids.map((id) => `  ${id}`)];
}

export function contentsText({ records, names, files }: Record<'records' | 'names' | 'files', number>): string {
  return `${counted(records, 'record')} under ${counted(names, 'name')}, and ${counted(files, 'file')}`;
}
