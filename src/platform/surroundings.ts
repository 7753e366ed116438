import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { messageOf, WeftnetError } from '../core/errors.ts';
import { codeOf } from './system-error.ts';

/** Where options come from when the caller leaves them out. */
export interface Surroundings {
  variable(name: string): string | undefined;
  machineName(): string;
  /** Gives nothing if there is no such file. A relative path starts at the working folder. */
  readFile(path: string): string | undefined;
}

export const realSurroundings: Surroundings = {
  variable: (name) => process.env[name],
  machineName: hostname,
  readFile(path) {
    try {
      return readFileSync(path, 'utf8');
    } catch (cause) {
      if (codeOf(cause) === 'ENOENT') return undefined;
      throw new WeftnetError('INVALID_ARGUMENT', `Cannot read ${path}: ${messageOf(cause)}.`, { cause });
    }
  },
};
