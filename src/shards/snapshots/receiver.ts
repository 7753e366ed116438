import { decode } from '../../core/codec.ts';
import { invariant } from '../../core/errors.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Identity } from '../../rpc/hello.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { Draft } from '../disk/volumes.ts';
import type { ShardHost } from '../host.ts';
import { isVoter } from '../raft/entries.ts';
import type { Replica } from '../replica.ts';
import { ShardState } from '../shard-state.ts';
import { type Header, header, type Part, partTimeoutMs, snapshotPart } from './protocol.ts';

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
