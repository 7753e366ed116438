import { WeftnetError } from './errors.ts';
import { limits } from './limits.ts';

/** Every call that waits takes these in its last argument. */
export interface WaitOptions {
  /** Ends the wait. A write that was already sent then fails with `OUTCOME_UNKNOWN`, and the rest with the reason. */
  signal?: AbortSignal;
  /** 10 seconds unless set. For long work, it limits the time without progress. */
  timeoutMs?: number;
}

/** Checks the options too. */
export function timeoutOf(options: WaitOptions | undefined): number {
  if (options !== undefined && typeof options !== 'object') {
    throw new WeftnetError('INVALID_ARGUMENT', `The options must be an object, not a ${typeof options}.`);
  }
  if (options?.signal !== undefined && typeof options.signal?.addEventListener !== 'function') {
    throw new WeftnetError('INVALID_ARGUMENT', 'signal must be an AbortSignal, such as controller.signal.');
  }
  const timeoutMs = options?.timeoutMs ?? limits.defaultTimeoutMs;
  if (typeof timeoutMs === 'number' && timeoutMs > 0) return timeoutMs;
  throw new WeftnetError('INVALID_ARGUMENT', `timeoutMs must be a number above 0, not ${String(timeoutMs)}.`);
}
