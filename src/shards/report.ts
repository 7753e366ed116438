import { array, nothing, optional, string, struct, uint } from '../core/codec.ts';
import { type Load, load } from '../peers/load.ts';
import { method } from '../rpc/messages.ts';
import { type Descriptor, descriptor, descriptors } from './routing/descriptor.ts';

export interface ReplicaReport {
  readonly descriptor: Descriptor;
  /** The voters that are up to date, if this node serves the shard. */
  readonly inSync: string[] | undefined;
}

/** One node's part of the mesh's status. */
export interface ShardReport {
  readonly load: Load;
  /** How many each shard should have. */
  readonly copies: number;
  readonly replicas: ReplicaReport[];
  /** What its directory lists, which includes shards that have no living replica. */
  readonly listed: Descriptor[];
}

export const reportMethod = method(
  86,
  'shards.report',
  nothing,
  struct<ShardReport>({
    load,
    copies: uint,
    replicas: array(struct<ReplicaReport>({ descriptor, inSync: optional(array(string)) })),
    listed: descriptors,
  }),
);
