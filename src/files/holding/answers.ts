import type { ChunkAnswer } from '../messages.ts';

/** The longest that an answer waits for its chunk: less than an asker takes to think this node frozen. */
export const waitMs = 700;

export const missing: ChunkAnswer = { kind: 'missing' };
export const soon: ChunkAnswer = { kind: 'soon' };

export function answerWith(bytes: Uint8Array | undefined): ChunkAnswer {
  return bytes ? { kind: 'bytes', bytes } : missing;
}
