import { bytes, optional, string, struct, uint } from '../../core/codec.ts';
import { type Addressed, shardMethod } from '../../shards/routing/protocol.ts';

export type Found = Uint8Array | undefined;

export interface Lent {
  readonly record: Found;
  /** Counted from the request. With 0, it answers that one read and no other. */
  readonly lentMs: number;
}

/** A read that also asks to keep what it finds. */
export const borrowMethod = shardMethod<Addressed & { table: string }, Lent>(
  111,
  'copies.borrow',
  { table: string },
  struct<Lent>({ record: optional(bytes), lentMs: uint }),
);
