import type { Peer } from '../core/ids.ts';
import type { KeyRange } from '../core/ports.ts';
import type { Page } from './disk/volume.ts';
import type { Range } from './range.ts';

/** The result of a write. It is two numbers, so that remembering it for a retry costs next to nothing. */
export interface Outcome {
  readonly code: number;
  readonly value: number;
}

/** A shard's data, as the layer above sees it. Keys come from `keyOf`, with a place inside the range. */
export interface ShardView extends Range {
  readonly space: string;
  /** Its collection's first bucket; 0 in the hashed space. */
  readonly first: number;
  /** The time of the latest write in the log. It never runs backwards. */
  readonly time: number;
  /** The highest that `nextVersion` has given. */
  readonly version: number;
  readonly machine: Machine;
  get(key: string): Uint8Array | undefined;
  read(range: KeyRange, limit?: number, reverse?: boolean): Promise<Page>;
}

export interface ShardData extends ShardView {
  set(key: string, value: Uint8Array | undefined): void;
  /** Higher than any that this shard, or one that it was split from, gave before. */
  nextVersion(): number;
  /** Makes the first bucket of a new space, on the same nodes as this shard. */
  beginSpace(space: string, first: number): void;
}

/** What only a shard's leader can do. */
export interface Leader {
  readonly shard: number;
  /** The median of the voters' clocks, which the next write will carry into the log. */
  readonly clockTime: number;
  /** A write of the leader's own. It is not deduplicated, so it must be harmless to repeat. */
  submit(place: string, command: Uint8Array): Promise<void>;
  /** For how long the holder may keep a copy of what it reads in this same moment; 0 if not at all. */
  lend(key: string, holder: Peer, expiresAt: number): number;
  /** As far as it knows: it watches writes only while copies are wanted. */
  isWrittenOften(key: string): boolean;
}

/** The time as a leader has it, which is never behind its log. */
export function timeAt(shard: ShardView, leader: Leader): number {
  return Math.max(leader.clockTime, shard.time);
}

/** Gives one shard's writes their meaning. Every replica runs it, so its outcomes may depend on the log alone. */
export interface Machine {
  apply(shard: ShardData, place: string, command: Uint8Array): Outcome;
  /** Asked before a command enters the log, where one that cannot be read would stop every replica for good. */
  understands(command: Uint8Array): boolean;
  /** Asked at the leader of an empty bucket. False while someone still needs what only this machine remembers. */
  readonly mayRetire: boolean;
  /** Every key whose record the command may change. Copies of them are recalled before it is proposed. */
  keysOf(place: string, command: Uint8Array): string[];
  /** Takes over what a retired neighbour saved. Versions up to `version` may have been given by either. */
  absorb(saved: Uint8Array, retired: Range & { readonly version: number }, version: number): void;
  /** What it keeps in memory. A copy for another replica, or for the other half of a split, may hold more. */
  save(forCopy: boolean): Uint8Array;
}

/** Gets no bytes for a new shard. */
export type MachineFactory = (saved: Uint8Array) => Machine;
