import type { FileSystem } from '../core/file-system.ts';
import type { Clock, Logger, Random, Storage, Transport } from '../core/ports.ts';
import type { ForHttp } from '../platform/ports.ts';
import type { ShardHost } from '../shards/host.ts';
import type { Tuning } from '../shards/tuning.ts';
import type { Handlers } from './types.ts';

/** Options once they are checked, and merged with the environment and the defaults. */
export interface ClientSettings {
  /** Asked anew at each attempt, since the siblings of a `local` node come and go. */
  readonly seeds: () => readonly string[] | Promise<readonly string[]>;
  readonly logger: Logger;
  readonly zone?: string;
  readonly onWaiting?: (reason: string) => void;
  /** These two bound start-up alone. */
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

export interface NodeSettings extends ClientSettings {
  readonly listen: string;
  /** The address to give to other nodes, from the one that was bound. Called once, before any seed is asked. */
  readonly advertise: (bound: string) => string | Promise<string>;
  readonly expect?: number;
  /** False for a node that must only ever join, even when it has no seeds at the moment. */
  readonly mayFound?: boolean;
  /** Set for the node of a `local` worker that has gone, which another worker runs. */
  readonly isStandIn?: boolean;
  readonly fileQuotaBytes?: number;
  readonly handlers?: Handlers;
  readonly tuning?: Partial<Tuning>;
  /** Lets the simulator check a node's replicas from before its first message, and not only once it serves. */
  readonly onLoaded?: (host: ShardHost) => void;
}

export interface ClientPorts {
  readonly clock: Clock;
  readonly random: Random;
  readonly transport: Transport;
}

export interface NodePorts extends ClientPorts {
  /** The node owns it from here on, and closes it also when start-up fails. */
  readonly storage: Storage;
  readonly fileSystem: FileSystem;
  readonly forHttp?: ForHttp;
}
