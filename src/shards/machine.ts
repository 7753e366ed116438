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
  get(key: string): Uint8Array | undefined;
  read(range: KeyRange, limit?: number): Promise<Page>;
}

export interface ShardData extends ShardView {
  set(key: string, value: Uint8Array | undefined): void;
  /** Higher than any that this shard, or one that it was split from, gave before. */
  nextVersion(): number;
}

/** Gives writes their meaning. Every replica runs it, so it may depend on nothing but its arguments. */
export interface Machine {
  apply(shard: ShardData, place: string, command: Uint8Array): Outcome;
}
