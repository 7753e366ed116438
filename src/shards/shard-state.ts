import { array, bool, bytes, type Codec, latin1, optional, peer, string, struct, uint } from '../core/codec.ts';
import type { Peer } from '../core/ids.ts';
import type { KeyRange } from '../core/ports.ts';
import type { Page, Volume } from './disk/volume.ts';
import type { Machine, MachineFactory, Outcome, ShardData } from './machine.ts';
import { contains, hashedSpace, type Range } from './range.ts';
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
  place: latin1,
  command: bytes,
});

/** A bucket's level-0 link. The voters are those that the neighbour began with, and only a hint. */
export interface RightLink {
  readonly id: number;
  readonly voters: Peer[];
}

export interface StoredState extends Range {
  readonly space: string;
  /** For a bucket: its collection's first, its right neighbour, and whether it has stopped for good, to be absorbed. */
  readonly first: number;
  readonly right: RightLink | undefined;
  readonly isFrozen: boolean;
  /** Whether a leader may have lent copies of its records. */
  readonly isLending: boolean;
  /** The shard that it was split from, until it has committed an entry of its own. */
  readonly parent: number | undefined;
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
  space: string,
  first: uint,
  right: optional(struct<RightLink>({ id: uint, voters: array(peer) })),
  isFrozen: bool,
  isLending: bool,
  parent: optional(uint),
  epoch: uint,
  version: uint,
  time: uint,
  bytes: uint,
  sessions: storedSessions,
  machine: bytes,
});

/** All that an empty, frozen bucket leaves to its left neighbour. Rows such as fences outlive their records. */
export interface Estate {
  readonly id: number;
  readonly state: StoredState;
  readonly rows: { key: string; value: Uint8Array }[];
}

export const estate: Codec<Estate> = struct<Estate>({
  id: uint,
  state: storedState,
  rows: array(struct<Estate['rows'][number]>({ key: string, value: bytes })),
});

export function foundingState({ start, end }: Range, space = hashedSpace, first = 0): StoredState {
  const chain = { space, first, right: undefined, isFrozen: false, isLending: false, parent: undefined };
  const sessions = { horizon: 0, sessions: [] };
  return { start, end, ...chain, epoch: 1, version: 0, time: 0, bytes: 0, sessions, machine: new Uint8Array(0) };
}

/** What applying a shard's log has produced. Apart from `bytes`, it is the same on every replica. */
export class ShardState implements ShardData {
  readonly start: string;
  end: string;
  readonly space: string;
  readonly first: number;
  right: RightLink | undefined;
  isFrozen: boolean;
  isLending: boolean;
  parent: number | undefined;
  /** Rises with every change of members or range. */
  epoch: number;
  version: number;
  /** Never runs backwards. */
  time: number;
  /** An upper estimate of its size, since a write does not read what it replaces. */
  bytes: number;
  readonly sessions: Sessions;
  readonly machine: Machine;
  /** Set by a write that begins a space, for the replica to act on. */
  begun: { space: string; first: number } | undefined;

  constructor(
    stored: StoredState,
    readonly volume: Volume,
    private readonly newMachine: MachineFactory,
  ) {
    this.start = stored.start;
    this.end = stored.end;
    this.space = stored.space;
    this.first = stored.first;
    this.right = stored.right;
    this.isFrozen = stored.isFrozen;
    this.isLending = stored.isLending;
    this.parent = stored.parent;
    this.epoch = stored.epoch;
    this.version = stored.version;
    this.time = stored.time;
    this.bytes = stored.bytes;
    this.sessions = new Sessions(stored.sessions);
    this.machine = newMachine(stored.machine);
  }

  /** Shares its sessions with this state, so encode or copy it at once. */
  save(forCopy: boolean): StoredState {
    const { start, end, space, first, right, isFrozen, isLending, parent, epoch, version, time, bytes } = this;
    const fields = { start, end, space, first, right, isFrozen, isLending, parent, epoch, version, time, bytes };
    return { ...fields, sessions: this.sessions.stored, machine: this.machine.save(forCopy) };
  }

  get(key: string): Uint8Array | undefined {
    return this.volume.get(key);
  }

  read(range: KeyRange, limit?: number, reverse?: boolean): Promise<Page> {
    return this.volume.read(range, limit, reverse);
  }

  set(key: string, value: Uint8Array | undefined): void {
    if (value) this.bytes += key.length + value.length;
    this.volume.set(key, value);
  }

  holds(place: string): boolean {
    return contains(this, place) && !this.isFrozen;
  }

  beginSpace(space: string, first: number): void {
    this.begun = { space, first };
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
  split(at: string, parent: number, link: RightLink): ShardState {
    this.epoch++;
    this.bytes = Math.ceil(this.bytes / 2);
    const right = new ShardState({ ...this.save(true), start: at, parent }, this.volume, this.newMachine);
    this.end = at;
    if (this.space !== hashedSpace) this.right = link;
    return right;
  }

  absorb({ state, rows }: Estate): void {
    this.end = state.end;
    this.right = state.right;
    this.epoch = Math.max(this.epoch, state.epoch) + 1;
    this.version = Math.max(this.version, state.version);
    this.time = Math.max(this.time, state.time);
    this.sessions.merge(state.sessions);
    this.machine.absorb(state.machine, state, this.version);
    for (const { key, value } of rows) this.set(key, value);
  }
}
