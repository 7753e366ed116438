import { array, type Codec, decode, encode, optional, peer, string, struct, uint } from '../core/codec.ts';
import { newId, type Peer } from '../core/ids.ts';
import type { Random, Storage } from '../core/ports.ts';

/** How a mesh began. From it, each founder works out the first shards. */
export interface Founding {
  readonly meshId: string;
  readonly founders: Peer[];
  readonly shards: number;
}

export const founding: Codec<Founding> = struct<Founding>({ meshId: string, founders: array(peer), shards: uint });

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
}

const fields = struct<Fields>({
  id: string,
  address: string,
  neighbours: array(string),
  mesh: optional(founding),
  promised: string,
  accepted: optional(proposal),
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
      : { id: newId(random), address: '', neighbours: [], mesh: undefined, promised: '', accepted: undefined };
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
