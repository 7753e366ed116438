import { array, bool, bytes, type Codec, optional, string, struct, uint, union } from '../core/codec.ts';
import { type Addressed, shardMethod } from '../shards/routing/protocol.ts';

/** A record as it is stored. */
export interface StoredRecord {
  readonly version: number;
  readonly value: Uint8Array;
}

export const storedRecord: Codec<StoredRecord> = struct<StoredRecord>({ version: uint, value: bytes });

/** The version of a record that does not exist. Real ones start at 1. */
export const absent = 0;

export type Command =
  | { kind: 'put'; table: string; ifVersion: number | undefined; value: Uint8Array }
  | { kind: 'delete'; table: string; ifVersion: number | undefined }
  /** Deletes the places in order, as far as they are still in the shard. */
  | { kind: 'purge'; table: string; places: string[] };

export const command: Codec<Command> = union<Command>({
  put: { table: string, ifVersion: optional(uint), value: bytes },
  delete: { table: string, ifVersion: optional(uint) },
  purge: { table: string, places: array(string) },
});

/** A conflict comes with the record's present version. */
export const OutcomeCode = { done: 1, conflict: 2 } as const;

export const getMethod = shardMethod<Addressed & { table: string }, Uint8Array | undefined>(
  100,
  'records.get',
  { table: string },
  optional(bytes),
);

/** Asks for the records from `place` on, as far as `end`, the shard's end or a page's size. */
export interface ScanRequest extends Addressed {
  readonly table: string;
  readonly end: string;
  readonly prefix: string;
  readonly withValues: boolean;
}

export interface ScanPage {
  readonly records: { place: string; record: Uint8Array }[];
  /** Where the next page starts. */
  readonly next: string;
}

export const scanMethod = shardMethod<ScanRequest, ScanPage>(
  101,
  'records.scan',
  { table: string, end: string, prefix: string, withValues: bool },
  struct<ScanPage>({
    records: array(struct<ScanPage['records'][number]>({ place: string, record: bytes })),
    next: string,
  }),
  'bulk',
);
