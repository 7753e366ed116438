import { bool, type Codec, optional, string, struct, uint } from '../core/codec.ts';
import { type Config, config, type Entry, entries, type Point, point } from './raft/entries.ts';
import { type StoredState, storedState } from './shard-state.ts';

/** A replica as of a checkpoint. */
export interface StoredReplica {
  readonly term: number;
  readonly votedFor: string;
  readonly isRetired: boolean;
  readonly applied: Point;
  readonly held: { volume: string; config: Config; state: StoredState } | undefined;
  /** The log after `applied`. */
  readonly tail: Entry[];
}

export const storedReplica: Codec<StoredReplica> = struct<StoredReplica>({
  term: uint,
  votedFor: string,
  isRetired: bool,
  applied: point,
  held: optional(struct<NonNullable<StoredReplica['held']>>({ volume: string, config, state: storedState })),
  tail: entries,
});
