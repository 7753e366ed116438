import { bytes, nothing, optional, peer, string, struct, uint, union } from '../core/codec.ts';
import type { Peer } from '../core/ids.ts';
import { method } from '../rpc/messages.ts';
import { type Addressed, shardMethod } from '../shards/routing/protocol.ts';

export interface CallRequest extends Addressed {
  /** Unique among the caller's calls, so that it can cancel this one. */
  readonly number: number;
  readonly handler: string;
  readonly argument: Uint8Array | undefined;
}

export type CallResult =
  | { readonly kind: 'returned'; readonly value: Uint8Array | undefined }
  | { readonly kind: 'threw'; readonly name: string; readonly message: string; readonly code: string | undefined };

export const callMethod = shardMethod<CallRequest, CallResult>(
  120,
  'ownership.call',
  { number: uint, handler: string, argument: optional(bytes) },
  union<CallResult>({
    returned: { value: optional(bytes) },
    threw: { name: string, message: string, code: optional(string) },
  }),
  { queue: 'call', bytesOf: ({ argument }) => argument?.length ?? 0 },
);

export const cancelMethod = method(121, 'ownership.cancel', uint, nothing);

export const lookupMethod = shardMethod<Addressed, { owner: Peer; fence: number }>(
  122,
  'ownership.lookup',
  {},
  struct<{ owner: Peer; fence: number }>({ owner: peer, fence: uint }),
);
