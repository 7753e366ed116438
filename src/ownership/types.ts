import type { Peer } from '../core/ids.ts';

/** One spell of owning a key. */
export interface Tenancy {
  /** Higher for each new owner. Pass it to a store, and an earlier owner's operations are refused. */
  readonly fence: number;
  /** Aborts when this node stops owning the key: before any other node starts to, unless this process is paused. */
  readonly lost: AbortSignal;
}

export interface OwnerLookup {
  readonly owner: Peer;
  /** Whether that is this node. */
  readonly local: boolean;
  readonly fence: number;
}

/** This node has started or stopped owning a range of keys. */
export interface OwnershipChange {
  readonly type: 'gained' | 'lost';
  readonly fence: number;
  includes(key: string): boolean;
}
