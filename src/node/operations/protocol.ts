import { array, bool, float64, nothing, optional, peer, string, struct, uint, union } from '../../core/codec.ts';
import type { Peer } from '../../core/ids.ts';
import { method } from '../../rpc/messages.ts';
import { largeMethod } from '../../shards/recovery/large-calls.ts';
import { type Remnant, remnant } from '../../shards/recovery/protocol.ts';
import { type Recovery, recovery } from '../node-record.ts';

/** A name as its table, with what its record holds or must have held. */
export interface NameTrace {
  readonly table: string;
  readonly first: number;
}

export interface Inventory {
  readonly recovery: Recovery | undefined;
  readonly remnants: Remnant[];
  readonly names: NameTrace[];
  /** Every node that it has heard of. */
  readonly known: Peer[];
}

export const inventoryMethod = largeMethod(
  180,
  'operations.inventory',
  nothing,
  struct<Inventory>({
    recovery: optional(recovery),
    remnants: array(remnant),
    names: array(struct<NameTrace>({ table: string, first: uint })),
    known: array(peer),
  }),
);

/** Gives those of the peers that answer the node. */
export const whoAnswersMethod = method(181, 'operations.whoAnswers', array(peer), array(peer));
export const enterEraMethod = method(182, 'operations.enterEra', recovery, nothing);

export interface PinnedFile {
  readonly id: string;
  readonly size: number;
}

/** Gives a page of the node's pinned files, in order, after an id. */
export const pinnedMethod = method(
  183,
  'operations.pinned',
  string,
  array(struct<PinnedFile>({ id: string, size: uint })),
);

export const forgetMethod = method(184, 'operations.forget', array(string), nothing);

export type DrainState =
  | { readonly kind: 'working'; readonly remaining: number }
  | { readonly kind: 'drained' }
  | { readonly kind: 'failed'; readonly message: string };

/** Starts a drain with this time limit, unless one is under way, and says how it stands a moment later. */
export const drainMethod = method(
  185,
  'operations.drain',
  float64,
  union<DrainState>({ working: { remaining: uint }, drained: {}, failed: { message: string } }),
);

export interface Vitals {
  readonly version: string;
  readonly wall: number;
  readonly isDurable: boolean;
  readonly freeBytes: number | undefined;
}

export const vitalsMethod = method(
  186,
  'operations.vitals',
  nothing,
  struct<Vitals>({ version: string, wall: float64, isDurable: bool, freeBytes: optional(float64) }),
);

/** Opens a new connection to each address, and gives what went wrong with it, if anything did. */
export const dialMethod = method(187, 'operations.dial', array(string), array(optional(string)));
