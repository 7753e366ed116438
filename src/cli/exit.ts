import { CommanderError } from 'commander';
import { type ErrorCode, WeftnetError } from '../core/errors.ts';
import { invalid as badInput } from '../node/option-rules.ts';
import { ClosedPipe, note } from './output.ts';

export const exitCodes = { done: 0, notFound: 1, badInput: 2, failed: 3 } as const;

const exitCodeByError: Partial<Record<ErrorCode, number>> = {
  NOT_FOUND: exitCodes.notFound,
  INVALID_ARGUMENT: exitCodes.badInput,
  TOO_LARGE: exitCodes.badInput,
  UNAUTHORIZED: exitCodes.badInput,
  WRONG_KIND: exitCodes.badInput,
};

export { badInput };

/** A node that stops by itself has failed, whatever code its cause carries. */
export function nodeFailure(cause: Error): Error {
  return cause instanceof WeftnetError ? new WeftnetError('CLOSED', `The node stopped: ${cause.message}`) : cause;
}

/** Words the system's refusal to read a file that the user named. Any other error comes back as it is. */
export function unreadable(path: string, error: unknown): unknown {
  const { code, syscall, message } = error as NodeJS.ErrnoException;
  if (!syscall) return error;
  return badInput(code === 'ENOENT' ? `There is no file at ${path}.` : `Cannot read ${path}: ${message}.`);
}

/** Tells the user why a command ended, and returns its exit code. */
export function report(error: unknown): number {
  if (error instanceof ClosedPipe) return exitCodes.done;
  // Commander has already printed its help or its complaint.
  if (error instanceof CommanderError) return error.exitCode === 0 ? exitCodes.done : exitCodes.badInput;
  if (error instanceof WeftnetError) {
    note(`error: ${error.message} (${error.code})`);
    return exitCodeByError[error.code] ?? exitCodes.failed;
  }
  // A system error explains itself. Anything else is a bug, whose stack is worth reporting.
  note(`error: ${error instanceof Error ? ('syscall' in error ? error.message : error.stack) : String(error)}`);
  return exitCodes.failed;
}
