import { pathToFileURL } from 'node:url';
import { messageOf } from '../../core/errors.ts';
import type { Handlers } from '../../node/types.ts';
import { codeOf } from '../../platform/system-error.ts';
import { badInput } from '../exit.ts';

const typeScriptAdvice =
  '. Compile it and name the .js file, or install tsx and run this with NODE_OPTIONS="--import tsx".';

/** `createNode` checks what they are. */
export async function importHandlers(path: string): Promise<Handlers> {
  const { handlers } = await import(pathToFileURL(path).href).catch((error: unknown) => {
    const advice = codeOf(error) === 'ERR_UNKNOWN_FILE_EXTENSION' ? typeScriptAdvice : '';
    throw badInput(`Cannot load ${path}: ${messageOf(error)}${advice}`);
  });
  if (handlers === undefined) throw badInput(`${path} must export \`handlers\`, the object that createNode takes.`);
  return handlers;
}
