// Everything that Weftnet needs from the outside. `platform/` has the real side of each port and `sim/` the
// simulated one, so the simulator runs the code that ships.

export interface Timer {
  cancel(): void;
}

export interface Clock {
  /** Monotonic milliseconds since an arbitrary origin. It stands still while the machine is suspended. */
  now(): number;
  /** Whole milliseconds since 1970. It may jump either way. */
  wall(): number;
  after(delayMs: number, run: () => void): Timer;
  /** Runs once the I/O that is ready now has been handled, so that work can be batched. */
  soon(run: () => void): void;
  /** How long the event loop has been at work, in all. Missing where work takes no time. */
  busyMs?(): number;
}

export interface Random {
  /** Uniform in [0, 1). */
  fraction(): number;
  /** Lower-case hexadecimal digits, fit for an id that must never repeat. */
  hex(digits: number): string;
}

export interface ConnectionSink {
  /** The next bytes of the stream, cut anywhere. The sink may keep them. */
  data(bytes: Buffer): void;
  /** `write` returned false earlier, and there is room again. */
  drain(): void;
  /** Called once, unless this side called `close` first. */
  closed(): void;
}

/** An ordered, reliable, authenticated byte stream. */
export interface Connection {
  /** This side's host, as the network between the two sees it. */
  readonly localHost: string;
  /** Starts delivery. Nothing that arrived before is lost, and the sink is never called from inside this call. */
  attach(sink: ConnectionSink): void;
  /** Takes ownership of the bytes, and may give it back through `onDone`. False asks the writer to wait for `drain`. */
  write(bytes: Uint8Array, onDone?: () => void): boolean;
  /** Tries briefly to deliver what was written, then lets go. The sink hears nothing more. */
  close(): void;
}

export interface Listener {
  /** `host:port` as bound, with the real port where 0 was asked for. */
  readonly address: string;
  close(): Promise<void>;
}

export interface Transport {
  /** Rejects with `INVALID_ARGUMENT` and the cause if the address cannot be bound. */
  listen(address: string, accept: (connection: Connection) => void): Promise<Listener>;
  /** Rejects with `UNAUTHORIZED` if the other side has another secret, and otherwise with `UNAVAILABLE`. */
  connect(address: string, signal: AbortSignal): Promise<Connection>;
  /** Every `host:port` that a seed names at present; none if its name does not resolve. Never rejects. */
  resolve(seed: string): Promise<string[]>;
}

export interface KeyRange {
  readonly gte: string;
  readonly lt: string;
}

export interface ReadOptions extends KeyRange {
  readonly reverse?: boolean;
  readonly limit: number;
  /** The page ends with the entry that takes its keys and values to this size. */
  readonly maxBytes: number;
}

export type StoredEntry = readonly [key: string, value: Uint8Array];

export interface StoredPage {
  readonly entries: StoredEntry[];
  /** True only if the range holds nothing beyond these entries. If false, there is at least one entry. */
  readonly done: boolean;
}

/** Keys hold only the characters U+0000 to U+00FF, and sort as JavaScript sorts them. Failures are `STORAGE`. */
export interface StorageView {
  get(key: string): Uint8Array | undefined;
  read(options: ReadOptions): Promise<StoredPage>;
}

export interface StorageSnapshot extends StorageView {
  close(): Promise<void>;
}

/** A key with its new value, or with `undefined` to delete it. */
export type Change = readonly [key: string, value: Uint8Array | undefined];

export interface Storage extends StorageView {
  /** The data folder that it is in. None for a store that ends with its process. */
  readonly folder: string | undefined;
  /**
   * Applies the changes in order, all or none, and resolves once they would survive a power cut. They must stay as they
   * are until then. Readers may see them at any time from the call on. After one failure, every later write fails.
   */
  write(changes: readonly Change[]): Promise<void>;
  /**
   * Makes a batch durable, at far less cost than `write` and in no order with it. One at a time. The first of a
   * generation may destroy all generations but the one before it.
   */
  append(generation: number, batch: Uint8Array): Promise<void>;
  /** The batches that an earlier process appended to this generation and the next. */
  appended(generation: number): Promise<Uint8Array[]>;
  snapshot(): StorageSnapshot;
  close(): Promise<void>;
}

/** The part of pino's interface that Weftnet uses. */
export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}
