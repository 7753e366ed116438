export const errorCodes = [
  'INVALID_ARGUMENT',
  'TOO_LARGE',
  'UNAUTHORIZED',
  'UNAVAILABLE',
  'OUTCOME_UNKNOWN',
  'OVERLOADED',
  'CONFLICT',
  'WRONG_KIND',
  'NOT_FOUND',
  'NO_HANDLER',
  'HANDLER_FAILED',
  'WATCH_GAP',
  'STORAGE',
  'CLOSED',
] as const;

/** `UNAVAILABLE` means that the operation did not happen; `OUTCOME_UNKNOWN` that it may have. */
export type ErrorCode = (typeof errorCodes)[number];

/** The one error that Weftnet throws. Branch on `code`; the message says what to do. */
export class WeftnetError extends Error {
  override readonly name = 'WeftnetError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is WeftnetError {
  return error instanceof WeftnetError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For `catch`, where a peer that cannot answer is an expected outcome. A bug still propagates. */
export function unanswered(error: unknown): undefined {
  if (error instanceof WeftnetError) return undefined;
  throw error;
}

/** A broken invariant is a plain `Error`, which stops the node before it writes anything more. */
export function invariant(condition: unknown, what: string): asserts condition {
  if (!condition) throw new Error(`Weftnet invariant broken: ${what}`);
}
