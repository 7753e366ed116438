import { bytes, type Codec, string, struct, uint } from '../core/codec.ts';
import type { KeyRange } from '../core/ports.ts';
import type { Page, Volume } from './disk/volume.ts';
import type { Machine, MachineFactory, Outcome, ShardData } from './machine.ts';
import type { Range } from './range.ts';
import { noTicket, Sessions, type StoredSessions, storedSessions, type Ticket } from './sessions.ts';

/** A write as it stands in the log. */
export interface Write extends Ticket {
  /** The leader's reading of the voters' clocks. */
  readonly time: number;
  readonly place: string;
  readonly command: Uint8Array;
}

export const write: Codec<Write> = struct<Write>({
  time: uint,
  session: uint,
  sequence: uint,
  floor: uint,
  stamp: uint,
  place: string,
  command: bytes,
});

export interface StoredState extends Range {
  readonly epoch: number;
  readonly version: number;
  readonly time: number;
  readonly bytes: number;
  readonly sessions: StoredSessions;
  readonly machine: Uint8Array;
}

export const storedState: Codec<StoredState> = struct<StoredState>({
  start: string,
  end: string,
  epoch: uint,
  version: uint,
  time: uint,
  bytes: uint,
  sessions: storedSessions,
  machine: bytes,
});

export function foundingState({ start, end }: Range): StoredState {
  const sessions = { horizon: 0, sessions: [] };
  return { start, end, epoch: 1, version: 0, time: 0, bytes: 0, sessions, machine: new Uint8Array(0) };
}

/** What applying a shard's log has produced. Apart from `bytes`, it is the same on every replica. */
export class ShardState implements ShardData {
  readonly start: string;
  end: string;
  /** Rises with every change of members or range. */
  epoch: number;
  version: number;
  /** Never runs backwards. */
  time: number;
  /** An upper estimate of its size, since a write does not read what it replaces. */
  bytes: number;
  readonly sessions: Sessions;
  readonly machine: Machine;

  constructor(
    stored: StoredState,
    readonly volume: Volume,
    private readonly newMachine: MachineFactory,
  ) {
    this.start = stored.start;
    this.end = stored.end;
    this.epoch = stored.epoch;
    this.version = stored.version;
    this.time = stored.time;
    this.bytes = stored.bytes;
    this.sessions = new Sessions(stored.sessions);
    this.machine = newMachine(stored.machine);
  }

  /** Shares its sessions with this state, so encode or copy it at once. */
  save(forCopy: boolean): StoredState {
    const { start, end, epoch, version, time, bytes } = this;
    return {
      start,
      end,
      epoch,
      version,
      time,
      bytes,
      sessions: this.sessions.stored,
      machine: this.machine.save(forCopy),
    };
  }

  get(key: string): Uint8Array | undefined {
    return this.volume.get(key);
  }

  read(range: KeyRange, limit?: number): Promise<Page> {
    return this.volume.read(range, limit);
  }

  set(key: string, value: Uint8Array | undefined): void {
    if (value) this.bytes += key.length + value.length;
    this.volume.set(key, value);
  }

  nextVersion(): number {
    return ++this.version;
  }

  /** Nothing if the write is too old to tell from a repeat. */
  apply(write: Write, dedupWindowMs: number): Outcome | undefined {
    if (write.time > this.time) {
      const sweepMs = dedupWindowMs / 4;
      if (Math.floor(write.time / sweepMs) > Math.floor(this.time / sweepMs)) {
        this.sessions.forgetUnusedSince(write.time - dedupWindowMs);
      }
      this.time = write.time;
    }
    const run = (): Outcome => this.machine.apply(this, write.place, write.command);
    return write.session === noTicket.session ? run() : this.sessions.once(write, this.time, run);
  }

  /** Keeps the places before `at`, and gives the rest. */
  split(at: string): ShardState {
    this.epoch++;
    this.bytes = Math.ceil(this.bytes / 2);
    const right = new ShardState({ ...this.save(true), start: at }, this.volume, this.newMachine);
    this.end = at;
    return right;
  }
}
