import type { Codec } from '../core/codec.ts';
import { invariant } from '../core/errors.ts';

/** Order holds within a lane. `control` overtakes the others, and `bulk` waits for them. */
export type Lane = 'control' | 'normal' | 'bulk';

export type Queue = 'prompt' | 'call';

/** A one-way message, which may be lost. */
export interface Notice<Body> {
  readonly id: number;
  readonly name: string;
  readonly body: Codec<Body>;
  readonly lane: Lane;
}

/** A request with its answer. */
export interface Method<Body, Answer> extends Notice<Body> {
  readonly answer: Codec<Answer>;
  /** The allowance that it counts against. Only load delays a `prompt` answer, while a `call` may take any time. */
  readonly queue?: Queue;
  /** Whether it is far cheaper to serve in bulk, so that on a busy link it may wait a moment for company. */
  readonly gathers?: boolean;
  /** Set for users' work, which a busy node puts off or refuses. */
  readonly mayWait?: boolean;
  /** What a request holds in memory while it is put off, if that can be much. */
  bytesOf?(this: void, body: Body): number;
}

const taken = new Map<number, string>();

/**
 * Ids are the wire format, so one never changes its meaning. Each layer has a block: 1 rpc, 10 peers, 20 Chord,
 * 30 the other overlays, 70 shards, 100 records, 120 ownership, 140 files, 160 node.
 */
export function notice<Body>(id: number, name: string, body: Codec<Body>, lane: Lane = 'normal'): Notice<Body> {
  invariant(!taken.has(id), `${name} and ${taken.get(id)} have different ids`);
  taken.set(id, name);
  return { id, name, body, lane };
}

export function method<Body, Answer>(
  id: number,
  name: string,
  body: Codec<Body>,
  answer: Codec<Answer>,
  lane: Lane = 'normal',
): Method<Body, Answer> {
  return { ...notice(id, name, body, lane), answer };
}
