import {
  array,
  bool,
  bytes,
  type Codec,
  float64,
  latin1,
  nothing,
  optional,
  string,
  struct,
  uint,
  union,
} from '../core/codec.ts';
import { method } from '../rpc/messages.ts';
import type { Range } from '../shards/range.ts';
import { type Addressed, shardMethod } from '../shards/routing/protocol.ts';

/** A record as it is stored. */
export interface StoredRecord {
  readonly version: number;
  /** On the shard's time; 0 for never. */
  readonly expiresAt: number;
  readonly value: Uint8Array;
}

export const storedRecord: Codec<StoredRecord> = struct<StoredRecord>({ version: uint, expiresAt: uint, value: bytes });

/** The version of a record that does not exist. Real ones start at 1. */
export const absent = 0;

type Maybe = number | undefined;
type Fenced = { table: string; fence: Maybe };

export type Command =
  | (Fenced & { kind: 'put'; ifVersion: Maybe; ttlMs: Maybe; keepsTtl: boolean; value: Uint8Array })
  | (Fenced & { kind: 'delete'; ifVersion: Maybe })
  | (Fenced & { kind: 'increment'; by: number; ttlMs: Maybe })
  | (Fenced & { kind: 'touch'; ttlMs: number })
  | (Fenced & { kind: 'fence' })
  /** Deletes the places in order, as far as they are still in the shard. */
  | { kind: 'purge'; table: string; places: string[] }
  /** Removes rows of the expiry index, with their records. With none, it only brings the shard's time up to date. */
  | { kind: 'expire'; rows: string[] }
  | { kind: 'watch'; table: string }
  | { kind: 'broadcast'; value: Uint8Array }
  /** Asks for, or renews, the sole right to load a missing record. */
  | { kind: 'claim'; table: string; token: number; renews: boolean }
  /** Ends a claim: with a value, with the finding that there is none, or with a failure. */
  | { kind: 'fill'; table: string; token: number; hasFailed: boolean; ttlMs: Maybe; value: Uint8Array | undefined }
  /** Gives an unused name its kind, and its first bucket if it is ordered. */
  | { kind: 'declare'; first: number };

const maybe = optional(uint);
const fenced = { table: string, fence: maybe };

export const command: Codec<Command> = union<Command>({
  put: { ...fenced, ifVersion: maybe, ttlMs: maybe, keepsTtl: bool, value: bytes },
  delete: { ...fenced, ifVersion: maybe },
  increment: { ...fenced, by: float64, ttlMs: maybe },
  touch: { ...fenced, ttlMs: uint },
  fence: fenced,
  purge: { table: string, places: array(string) },
  expire: { rows: array(string) },
  watch: { table: string },
  broadcast: { value: bytes },
  claim: { table: string, token: uint, renews: bool },
  fill: { table: string, token: uint, hasFailed: bool, ttlMs: maybe, value: optional(bytes) },
  declare: { first: uint },
});

/** `conflict` comes with the record's present version, and `fencedOut` with its fence. */
export const OutcomeCode = { done: 1, conflict: 2, fencedOut: 3, notANumber: 4, overflow: 5 } as const;

export const getMethod = shardMethod<Addressed & Fenced, Uint8Array | undefined>(
  100,
  'records.get',
  fenced,
  optional(bytes),
  { queue: 'prompt' },
);

/** A page's own size then ends it. */
export const noLimit = 2 ** 30;

export interface ScanSettings {
  /** Of the key within a hashed place. */
  readonly prefix: string;
  /** Without values, it lists all that `clear` must remove, keys that are being loaded too. */
  readonly withValues: boolean;
  readonly reverse: boolean;
  readonly limit: number;
}

/** Asks for one page of the range, from its end in reverse, as far as the shard that holds that end reaches. */
export interface ScanRequest extends Addressed, Range, ScanSettings {
  readonly table: string;
}

export interface ScanPage {
  readonly records: { place: string; record: Uint8Array }[];
  /** The start of the rest of the range, or in reverse its end. */
  readonly next: string;
}

export const pageRecords: Codec<ScanPage['records']> = array(
  struct<ScanPage['records'][number]>({ place: latin1, record: bytes }),
);

/** With its records encoded, so that it can be sent again at no cost. */
export interface PackedPage {
  readonly records: Uint8Array;
  readonly next: string;
}

export const scanMethod = shardMethod<ScanRequest, PackedPage>(
  101,
  'records.scan',
  { table: string, start: string, end: string, prefix: string, withValues: bool, reverse: bool, limit: uint },
  struct<PackedPage>({ records: bytes, next: string }),
  { lane: 'bulk' },
);

export interface RecordChange {
  readonly place: string;
  readonly version: number;
  /** Nothing for a deletion. */
  readonly value: Uint8Array | undefined;
}

/** What a change takes in memory, with the objects that hold it. */
export function sizeOf({ place, value }: RecordChange): number {
  return place.length + (value?.length ?? 0) + 200;
}

export const recordChanges: Codec<RecordChange[]> = array(
  struct<RecordChange>({ place: string, version: uint, value: optional(bytes) }),
);

/** Waits for changes between `place` and `end` after a version. Without one, it asks where to start. */
export interface PollRequest extends Addressed {
  readonly table: string;
  readonly end: string;
  readonly prefix: string;
  readonly after: Maybe;
  /** The same in all the polls of one watch. */
  readonly watcher: number;
}

export interface PollAnswer {
  readonly changes: RecordChange[];
  /** Nothing up to this version is missing from them. */
  readonly upTo: number;
  readonly shard: number;
  /** Where the shard ends, if that is before the end asked for. */
  readonly end: string;
}

export const pollMethod = shardMethod<PollRequest, PollAnswer>(
  102,
  'records.poll',
  { table: string, end: string, prefix: string, after: maybe, watcher: uint },
  struct<PollAnswer>({ changes: recordChanges, upTo: uint, shard: uint, end: string }),
);

/** Has a node answer the waiting polls of a watcher that has closed. */
export const unwatchMethod = method(109, 'records.unwatch', uint, nothing);

/** A loader that has not renewed its claim for this long is taken to be dead or paused. */
export const claimMs = 2500;

export interface ClaimState {
  readonly token: number;
  /** On the shard's time. It rises with every renewal, also while that time stands still. */
  readonly until: number;
  /** The load has ended without a value. */
  readonly foundNothing: boolean;
  /** The load before this one found nothing, and the key has not been written since. */
  readonly followsNothing: boolean;
}

export const claimFields = { token: uint, until: uint, foundNothing: bool, followsNothing: bool };

export const claimMethod = shardMethod<Addressed & { table: string }, ClaimState | undefined>(
  103,
  'records.claim',
  { table: string },
  optional(struct<ClaimState>(claimFields)),
);
