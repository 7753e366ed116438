import { array, type Codec, oneOf, string, struct, uint } from '../core/codec.ts';
import { type ErrorCode, errorCodes, WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { FrameStream } from './frame-stream.ts';
import type { Lane } from './messages.ts';

export const frames = { request: 1, answer: 2, failure: 3, notice: 4, ping: 5, pong: 6, goodbye: 7 } as const;
/** The requests that were begun and may not have been answered. No other unanswered one was, or will be, handled. */
export const goodbye: Codec<number[]> = array(uint);

interface Failure {
  code: ErrorCode;
  message: string;
}

export const failure: Codec<Failure> = struct<Failure>({ code: oneOf(errorCodes), message: string });

export const tooLarge = (what: string): WeftnetError =>
  new WeftnetError(
    'TOO_LARGE',
    `${what} is larger than the ${limits.maxFrameBytes / 2 ** 20} MiB that one message holds.`,
  );

/**
 * Whether one more frame may be sent, with this many requests open in its direction. A full link must not look dead,
 * so the control lane has room of its own. Its bytes are bounded by the stream.
 */
export function hasRoom(stream: FrameStream, lane: Lane, requests = 0): boolean {
  if (lane === 'control') return requests < 2 * limits.maxPendingRequests;
  return requests < limits.maxPendingRequests && stream.queuedBytes <= limits.maxQueuedBytes;
}
