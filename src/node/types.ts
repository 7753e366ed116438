import type { Peer } from '../core/ids.ts';
import type { Logger } from '../core/ports.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { Files } from '../files/types.ts';
import type { OwnerLookup, OwnershipChange, Tenancy } from '../ownership/types.ts';
import type { OrderedCollection, Store, Stream } from '../records/types.ts';

/** What the work for an owned key is given. */
export interface Job extends Tenancy {
  readonly key: string;
  readonly node: WeftnetNode;
}

/** What a handler is told about the call that it runs. */
export interface Call extends Job {
  /** Aborts when the caller stops waiting. */
  readonly signal: AbortSignal;
}

/** Functions that run on a key's owner. Arguments and results are values, as in a store, or `undefined`. */
export type Handlers = Readonly<Record<string, (call: Call, argument: never) => unknown>>;

/** Where the handlers' types are not known. */
export type AnyHandlers = Record<string, (call: Call, argument?: unknown) => unknown>;

type CallArguments<Handler> = Handler extends (call: Call, ...rest: infer Rest) => unknown
  ? [] extends Rest
    ? [argument?: Rest extends [] ? undefined : Rest[0], options?: WaitOptions]
    : [argument: Rest[0], options?: WaitOptions]
  : never;

export interface ConnectOptions extends WaitOptions {
  /** 32 characters or more. A list while rotating, the first one preferred. */
  secret?: string | string[];
  /** `host:port` of some members. A name may resolve to many addresses, or to none yet. */
  seeds?: string[];
  /** Copies of records and files are spread over zones, and a file is fetched from the caller's own if it can be. */
  zone?: string;
  /** Told what start-up is waiting for, whenever that changes. */
  onWaiting?: (reason: string) => void;
  /** Silent without one. */
  logger?: Logger;
}

export interface NodeOptions<H extends Handlers = Handlers> extends ConnectOptions {
  /** Default `127.0.0.1:7946`. Port 0 picks a free one. */
  listen?: string;
  /** Where other nodes reach this one. Default: found from the listening address. */
  advertise?: string;
  /** How many empty nodes found the mesh together. Default: the number of seeds, if this node is one of them. */
  expect?: number;
  /** Default `./weftnet-data`. `null` keeps everything in memory. */
  dataDir?: string | null;
  /** For pm2 and `cluster`: take a free subfolder and port, and find siblings by the folder. */
  local?: boolean;
  /** The most that copies of files may take here. Default: pinned ones may fill the disk, and cached ones half of it. */
  fileQuotaBytes?: number;
  /** What `call` runs on a key's owner. Give every node the same. */
  handlers?: H;
  /** Unlike other calls, `createNode` waits without limit unless this is set. */
  timeoutMs?: number;
}

export interface Member extends Peer {
  readonly zone: string | undefined;
  /**
   * `unreachable` is a node that did not answer but still holds copies. A `stand-in` is the node of a `local` worker
   * that has gone, which another worker runs for the time being.
   */
  readonly state: 'alive' | 'draining' | 'stand-in' | 'unreachable';
  /**
   * Where the node serves copies of what is popular. `peak` and `range` are fractions of the key space: the range lies
   * half on each side of the peak, and is 1 until load narrows it. A `load` of 1 is all that the node can do.
   * Nothing for a node that did not answer.
   */
  readonly specialization: { readonly peak: number; readonly range: number; readonly load: number } | undefined;
}

export interface MemberStatus extends Member {
  /** The shards of which it holds a copy, the buckets of ordered collections among them. */
  readonly replicas: number;
  /** The shards that it leads. */
  readonly leads: number;
  /** The fraction of all hashed keys of which it holds a copy. */
  readonly keyShare: number;
  /** The fraction of all hashed keys that it owns. */
  readonly ownerShare: number;
}

export interface MeshStatus {
  readonly meshId: string;
  /** The nodes that answered. */
  readonly nodes: number;
  readonly shards: number;
  /** Shards that cannot serve now. */
  readonly unavailable: number;
  /** Shards with fewer live, up-to-date copies than they should have. */
  readonly underReplicated: number;
  /** Files of which a living holder knows that a copy is missing or out of reach. Each node counts up to 1,000. */
  readonly underReplicatedFiles: number;
  /** Whether any one node can stop now without a shard going down. Never so with one or two nodes. */
  readonly survivesCrash: boolean;
  /** The same in a sentence. */
  readonly summary: string;
  readonly members: MemberStatus[];
}

/** Finds things by name: any node may say that it has one, and a caller is led to a near one. */
export interface Objects {
  /** "This node has it", until `unpublish` or until the node stops. Resolves once every node can find it. */
  publish(name: string, options?: WaitOptions): Promise<void>;
  unpublish(name: string, options?: WaitOptions): Promise<void>;
  /** The nearest publisher, which has just confirmed it. For a client, the nearest to the member that it asks. */
  locate(name: string, options?: WaitOptions): Promise<Peer | undefined>;
}

/** What nodes and clients have in common. */
export interface WeftnetClient<H extends Handlers = AnyHandlers> extends AsyncDisposable {
  store<T = unknown>(name: string): Store<T>;
  ordered<T = unknown>(name: string): OrderedCollection<T>;
  /** A name is hashed or ordered from its first write on, and neither before. */
  kindOf(name: string, options?: WaitOptions): Promise<'hashed' | 'ordered' | undefined>;
  /** Runs a handler on the key's owner, at most once. */
  call<Name extends keyof H & string>(
    key: string,
    handler: Name,
    ...rest: CallArguments<H[Name]>
  ): Promise<Awaited<ReturnType<H[Name]>>>;
  /** The key's owner at this moment. */
  lookup(key: string, options?: WaitOptions): Promise<OwnerLookup>;
  /** Sends a value to the topic's present subscribers, in order for each sender. It is not stored. */
  broadcast(topic: string, value: unknown, options?: WaitOptions): Promise<void>;
  /** Resolves once it is listening. */
  subscribe<T = unknown>(topic: string, options?: WaitOptions): Promise<Stream<T>>;
  readonly files: Files;
  /** A client opens no port, so it cannot publish. */
  readonly objects: Pick<Objects, 'locate'>;
  members(options?: WaitOptions): Promise<Member[]>;
  status(options?: WaitOptions): Promise<MeshStatus>;
  readonly ring: {
    /** Chord's own answer for the key. It is the key's directory, and not always its owner. */
    successor(key: string, options?: WaitOptions): Promise<{ member: Peer; hops: number }>;
  };
  /** Lets running calls finish, then lets go of everything. A node hands its leaderships over first. */
  close(): Promise<void>;
}

export interface DrainOptions extends WaitOptions {
  /** Told how many shards are still here. */
  onProgress?: (remaining: number) => void;
}

export interface WeftnetNode<H extends Handlers = AnyHandlers> extends WeftnetClient<H> {
  readonly id: string;
  /** `host:port`, as advertised. */
  readonly address: string;
  /** Runs `work` whenever this node is or becomes the key's owner, and again if it fails. Gives a function that stops it. */
  own(key: string, work: (job: Job) => unknown): () => void;
  on(event: 'ownership', listener: (change: OwnershipChange) => void): this;
  off(event: 'ownership', listener: (change: OwnershipChange) => void): this;
  readonly objects: Objects;
  /** Moves everything away, to leave for good. */
  drain(options?: DrainOptions): Promise<void>;
  /** Resolves when the node has stopped: to nothing after `close`, or to the error that stopped it, such as a full disk. */
  readonly closed: Promise<Error | undefined>;
}
