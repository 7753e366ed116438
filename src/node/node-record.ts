import { array, bool, type Codec, decode, encode, optional, peer, string, struct, uint } from '../core/codec.ts';
import { newId, type Peer } from '../core/ids.ts';
import type { Random, Storage } from '../core/ports.ts';

/** The last time that an operator had the mesh go on without the nodes that were away. */
export interface Recovery {
  /** How many there have been. */
  readonly count: number;
  /** Its time, so that of two recoveries on two sides of a partition, one wins. */
  readonly era: number;
  readonly survivors: string[];
}

export const recovery: Codec<Recovery> = struct<Recovery>({ count: uint, era: uint, survivors: array(string) });

/** How a mesh began. From it, each founder works out the first shards. */
export interface Founding {
  readonly meshId: string;
  readonly founders: Peer[];
  readonly shards: number;
  readonly recovery?: Recovery;
}

export const founding: Codec<Founding> = struct<Founding>({
  meshId: string,
  founders: array(peer),
  shards: uint,
  recovery: optional(recovery),
});

export interface Proposal {
  readonly ballot: string;
  readonly founding: Founding;
}

export const proposal: Codec<Proposal> = struct<Proposal>({ ballot: string, founding });

interface Fields {
  readonly id: string;
  /** Where it last ran. */
  readonly address: string;
  /** Addresses that lead back to the mesh when the seeds do not. */
  readonly neighbours: string[];
  /** Set once it is a member. */
  readonly mesh: Founding | undefined;
  /** Its part in a founding that is still under way. */
  readonly promised: string;
  readonly accepted: Proposal | undefined;
  /** It has heard that the mesh was recovered without it. */
  readonly isOutcast: boolean;
}

const fields = struct<Fields>({
  id: string,
  address: string,
  neighbours: array(string),
  mesh: optional(founding),
  promised: string,
  accepted: optional(proposal),
  isOutcast: bool,
});

const key = 'node';

/** What a node remembers about itself. An empty store makes a new node, since it has forgotten its votes. */
export class NodeRecord {
  fields: Fields;

  constructor(
    private readonly storage: Storage,
    random: Random,
  ) {
    const stored = storage.get(key);
    this.fields = stored
      ? decode(fields, stored)
      : {
          id: newId(random),
          address: '',
          neighbours: [],
          mesh: undefined,
          promised: '',
          accepted: undefined,
          isOutcast: false,
        };
  }

  /** Takes effect at once, and resolves when it is durable. */
  save(changes: Partial<Fields>): Promise<void> {
    return this.storage.write([this.change(changes)]);
  }

  /** For the caller to write together with something else. */
  change(changes: Partial<Fields>): [key: string, value: Uint8Array] {
    this.fields = { ...this.fields, ...changes };
    return [key, encode(fields, this.fields)];
  }
}
