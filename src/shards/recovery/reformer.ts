import { WeftnetError } from '../../core/errors.ts';
import type { ShardHost } from '../host.ts';
import { noConfig } from '../raft/entries.ts';
import { without } from '../range.ts';
import type { Replica } from '../replica.ts';
import { foundingState, ShardState } from '../shard-state.ts';
import { handleLarge } from './large-calls.ts';
import { applyTailMethod, type Order, type Remnant, reformMethod, type Source, tracesMethod } from './protocol.ts';

/**
 * Nobody knows how far the lost replicas got, so each recovery starts its counters at the next multiple of these.
 * They leave room for 4 billion elections and a trillion writes in one shard, and for 8,191 recoveries.
 */
const termStride = 2 ** 32;
const indexStride = 2 ** 40;

/** A surviving node's side of a recovery: the only code that changes a shard without its majority. */
export class Reformer {
  constructor(
    private readonly host: ShardHost,
    private readonly recoveries: () => number,
    /** The saved form of a machine that trusts nothing which it kept in memory. */
    private readonly blankMachine: Uint8Array,
  ) {
    host.rpc.handle(tracesMethod, (shards) =>
      shards.map((shard) => {
        const { raft, isRetired } = host.replica(shard);
        return { shard, last: raft.log.last, isRetired };
      }),
    );
    host.rpc.handle(applyTailMethod, (source) => this.applyTail(source));
    handleLarge(host.runtime.tasks, host.rpc, reformMethod, (order) => this.reform(order));
  }

  get remnants(): Remnant[] {
    return [...this.host.held].map(({ shard, raft, state }) => {
      const { space, start, end, epoch, first, right, isFrozen } = state as ShardState;
      const { config, commit, log, leadership } = raft;
      const shape = { shard, space, start, end, epoch, first, right: right?.id, isFrozen };
      return { ...shape, isServing: leadership?.canServe === true, config, commit, last: log.last };
    });
  }

  /** The lost majority may have acknowledged any of it. */
  private async applyTail(source: Source): Promise<undefined> {
    const { raft } = this.unchanged(source);
    raft.loseLeader();
    raft.commitTo(source.last.index);
    await this.host.journal.checkpoint();
  }

  /** All in one turn, so that one checkpoint holds the whole order or none of it. */
  private async reform({ source, space, first, pieces }: Order): Promise<undefined> {
    const { host } = this;
    const count = this.recoveries();
    const base = { index: count * indexStride, term: count * termStride };
    const replica = source && this.unchanged(source);
    for (const { shard } of pieces) {
      const { raft, isRetired } = host.replica(shard);
      if (isRetired || raft.term >= base.term || raft.leadership?.canServe) throw changed();
    }

    const old = replica?.state;
    if (replica && old) {
      // Taken away first, since `install` would delete all of its data.
      replica.state = undefined;
      host.install(replica, undefined, replica.raft.log.last, noConfig);
      for (const rest of without(old, pieces)) host.volumes.discard(old.volume, rest);
    }
    const voters = [{ id: host.self, address: host.rpc.self.address }];
    for (const { shard, start, end, right, rows } of pieces) {
      const kept = old?.save(false) ?? foundingState({ start, end }, space, first);
      // A frozen bucket may be about to be absorbed, so it must neither serve nor outrank its neighbour.
      const isFrozen = kept.isFrozen && shard === source?.shard;
      const raised = { epoch: isFrozen ? kept.epoch : base.term, version: base.index, machine: this.blankMachine };
      const stored = { ...kept, ...raised, start, end, right, isFrozen };
      const state = new ShardState(stored, old?.volume ?? host.volumes.create(), host.newMachine);
      for (const { key, value, overwrites } of rows) if (overwrites || !state.get(key)) state.set(key, value);
      const reborn = host.replica(shard);
      host.install(reborn, state, base, { ...noConfig, voters });
      reborn.raft.election.takeOver(base.term);
    }
    await host.journal.checkpoint();
  }

  private unchanged({ shard, last }: Source): Replica {
    const replica = this.host.find(shard);
    const end = replica?.raft.log.last;
    const isSame = end?.index === last.index && end.term === last.term;
    if (!replica?.state || !isSame || replica.raft.leadership?.canServe) throw changed();
    return replica;
  }
}

function changed(): WeftnetError {
  return new WeftnetError('CONFLICT', 'A shard has changed since it was examined. Run recover again.');
}
