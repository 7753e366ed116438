import { array, bool, bytes, optional, string, struct, uint } from '../../core/codec.ts';
import { limits } from '../../core/limits.ts';
import { method } from '../../rpc/messages.ts';
import { type Config, config, type Point, point } from '../raft/entries.ts';
import { type StoredState, storedState } from '../shard-state.ts';

export interface Header {
  applied: Point;
  config: Config;
  state: StoredState;
}

export interface Part {
  shard: number;
  term: number;
  /** The same for all parts of one snapshot, and for no two snapshots that one leader sends. */
  transfer: number;
  /** With the first part only. */
  header: Uint8Array | undefined;
  entries: { key: string; value: Uint8Array }[];
  isLast: boolean;
}

export const header = struct<Header>({ applied: point, config, state: storedState });
const entries = array(struct<Part['entries'][number]>({ key: string, value: bytes }));
const part = struct<Part>({ shard: uint, term: uint, transfer: uint, header: optional(bytes), entries, isLast: bool });
/** Answers whether the part was taken. */
export const snapshotPart = method(78, 'raft.snapshotPart', part, bool, 'bulk');

export const partTimeoutMs = 3 * limits.defaultTimeoutMs;
