import { array, bool, bytes, decode, encode, optional, string, struct, uint } from '../core/codec.ts';
import { invariant } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Tasks } from '../core/tasks.ts';
import type { Identity } from '../rpc/hello.ts';
import { method } from '../rpc/messages.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { Draft } from './disk/volumes.ts';
import type { ShardHost } from './host.ts';
import { type Config, config, isVoter, type Point, point } from './raft/entries.ts';
import type { Follower } from './raft/follower.ts';
import type { Replica } from './replica.ts';
import { ShardState, type StoredState, storedState } from './shard-state.ts';

interface Header {
  applied: Point;
  config: Config;
  state: StoredState;
}

interface Part {
  shard: number;
  term: number;
  /** The same for all parts of one snapshot, and for no two snapshots that one leader sends. */
  transfer: number;
  /** With the first part only. */
  header: Uint8Array | undefined;
  entries: { key: string; value: Uint8Array }[];
  isLast: boolean;
}

const header = struct<Header>({ applied: point, config, state: storedState });
const entries = array(struct<Part['entries'][number]>({ key: string, value: bytes }));
const part = struct<Part>({ shard: uint, term: uint, transfer: uint, header: optional(bytes), entries, isLast: bool });
/** Answers whether the part was taken. */
const snapshotPart = method(78, 'raft.snapshotPart', part, bool, 'bulk');

const maxSending = 4;
const partTimeoutMs = 3 * limits.defaultTimeoutMs;

/** Streams a shard's whole state to a follower that the log can no longer bring up to date, a few at a time. */
export class SnapshotSender {
  private readonly queue = new Map<Follower, Replica>();
  private sending = 0;
  private transfers = 0;

  constructor(
    private readonly tasks: Tasks,
    private readonly rpc: Rpc,
  ) {}

  request(replica: Replica, follower: Follower): void {
    if (!follower.watched.isAlive) return;
    follower.snapshotIndex = replica.raft.commit;
    this.queue.set(follower, replica);
    // Later, since the replica may be in the middle of applying its log.
    this.tasks.soon(() => this.work());
  }

  private async work(): Promise<void> {
    if (this.sending >= maxSending) return;
    this.sending++;
    for (const [follower, replica] of this.queue) {
      this.queue.delete(follower);
      follower.snapshotEnded(await this.send(replica, follower));
    }
    this.sending--;
  }

  /** Gives the index that the follower has reached, if it has. */
  private async send(replica: Replica, follower: Follower): Promise<number | undefined> {
    const { raft, state, shard } = replica;
    const { term, commit } = raft;
    const isWanted = (): boolean => raft.leadership?.followers.includes(follower) === true;
    if (!state || !isWanted() || replica.hasUnopenedChild) return undefined;
    follower.snapshotIndex = commit;
    const transfer = ++this.transfers;
    let first: Uint8Array | undefined = encode(header, {
      applied: raft.log.pointAt(commit),
      config: raft.committedConfig,
      state: state.save(true),
    });
    const send = async (entries: Part['entries'], isLast: boolean): Promise<boolean> => {
      const body = { shard, term, transfer, header: first, entries, isLast };
      first = undefined;
      return (await this.rpc.call(follower.peer, snapshotPart, body, partTimeoutMs).catch(() => false)) && isWanted();
    };
    // One page is held back, so that a small shard goes in a single part.
    let held: Part['entries'] = [];
    for await (const page of state.volume.pages({ start: state.start, end: state.end })) {
      if (page.length === 0) continue;
      if (held.length > 0 && !(await send(held, false))) return undefined;
      held = page.map(([key, value]) => ({ key, value }));
    }
    return (await send(held, true)) ? commit : undefined;
  }
}

interface Arrival {
  readonly term: number;
  readonly transfer: number;
  readonly header: Header;
  readonly draft: Draft;
  bytes: number;
  isStalled: boolean;
}

/** Writes arriving snapshots beside the replicas' data, and switches to each when it is whole. */
export class SnapshotReceiver {
  private readonly arrivals = new Map<number, Arrival>();

  constructor(
    tasks: Tasks,
    rpc: Rpc,
    private readonly host: Pick<
      ShardHost,
      'unlessRetired' | 'install' | 'journal' | 'volumes' | 'drains' | 'self' | 'newMachine'
    >,
  ) {
    rpc.handle(snapshotPart, async (body, from) => {
      const taken = this.take(body, from);
      await host.journal.synced();
      return taken;
    });
    tasks.every(partTimeoutMs, () => {
      for (const [shard, arrival] of this.arrivals) {
        if (arrival.isStalled) this.abandon(shard);
        arrival.isStalled = true;
      }
    });
  }

  private take(body: Part, from: Identity): boolean {
    const { shard, term, transfer } = body;
    const replica = this.host.unlessRetired(shard, from);
    if (!replica || replica.raft.follow(from, term) === undefined) return false;
    if (body.header) {
      this.abandon(shard);
      const decoded = decode(header, body.header);
      const draft = this.host.volumes.draft(decoded.state);
      this.arrivals.set(shard, { term, transfer, header: decoded, draft, bytes: 0, isStalled: false });
    }
    const arrival = this.arrivals.get(shard);
    if (arrival?.term !== term || arrival.transfer !== transfer) return false;
    arrival.isStalled = false;
    for (const { key, value } of body.entries) {
      arrival.draft.volume.set(key, value);
      arrival.bytes += key.length + value.length;
    }
    return !body.isLast || this.finish(replica, arrival);
  }

  private finish(replica: Replica, { header: { applied, config, state }, draft, bytes }: Arrival): boolean {
    const { raft, shard } = replica;
    // Installing would drop later entries that this node has acknowledged, or undo a removal that it has accepted.
    const hasIt = applied.index <= raft.commit || raft.log.termAt(applied.index) === applied.term;
    // The leader may not know of the drain yet, and would give a vote to a node that believes it is free to go.
    const isUnwanted = this.host.drains > 0 && raft.isVacant && !isVoter(config, this.host.self);
    if (hasIt || isUnwanted) {
      this.abandon(shard);
      return !raft.isVacant;
    }
    invariant(config.voters.length > 0, 'a snapshot names its voters');
    this.arrivals.delete(shard);
    draft.keep();
    this.host.install(
      replica,
      new ShardState({ ...state, bytes }, draft.volume, this.host.newMachine),
      applied,
      config,
    );
    return true;
  }

  private abandon(shard: number): void {
    this.arrivals.get(shard)?.draft.abandon();
    this.arrivals.delete(shard);
  }
}
