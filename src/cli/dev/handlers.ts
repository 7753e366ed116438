import { pathToFileURL } from 'node:url';
import { messageOf } from '../../core/errors.ts';
import type { Handlers } from '../../node/types.ts';
import { badInput } from '../exit.ts';

/** `createNode` checks what they are. */
export async function importHandlers(path: string): Promise<Handlers> {
  const { handlers } = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw badInput(`Cannot load ${path}: ${messageOf(error)}`);
  });
  if (handlers === undefined) throw badInput(`${path} must export \`handlers\`, the object that createNode takes.`);
  return handlers;
}
