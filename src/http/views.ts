// What the status page is sent. Positions are fractions of the ring, clockwise from 0.
import type { Peer } from '../core/ids.ts';
import type { MeshStatus } from '../node/types.ts';

export interface Stretch {
  readonly start: number;
  readonly end: number;
  /** A member's id. */
  readonly leader: string;
  readonly isWhole: boolean;
}

export interface Overview {
  /** The node that answers. */
  readonly self: Peer;
  readonly status: MeshStatus;
  /** The hashed shards that have a leader. */
  readonly shards: Stretch[];
}

export interface ChordTrace {
  readonly overlay: 'chord';
  readonly position: number;
  /** From the node that was asked to the key's successor. */
  readonly path: Peer[];
  /** Undefined while the key's shard has no leader. */
  readonly owner: Peer | undefined;
}

export interface TapestryTrace {
  readonly overlay: 'tapestry';
  /** The digits that are matched, from the last. */
  readonly digits: string;
  /** From the node that was asked to the first with a pointer, or else to the root. */
  readonly path: Peer[];
  readonly holder: Peer | undefined;
}

export interface BucketStep {
  readonly start: string;
  /** Undefined for the last bucket, and for one that did not answer. */
  readonly end: string | undefined;
  /** Undefined if the bucket did not answer. */
  readonly leader: Peer | undefined;
}

export interface SkipGraphTrace {
  readonly overlay: 'skip-graph';
  /** Each bucket that was asked, from the collection's first to the one that holds the key. */
  readonly buckets: BucketStep[];
}

export type Trace = ChordTrace | TapestryTrace | SkipGraphTrace;
