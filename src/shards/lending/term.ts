import { bool, encode } from '../../core/codec.ts';
import { EntryKind } from '../raft/entries.ts';
import type { Leadership } from '../raft/leadership.ts';
import type { Raft } from '../raft/raft.ts';
import type { ShardState } from '../shard-state.ts';
import type { LendingShard } from './lender.ts';

/** A replica during one term as leader, as its lender sees it. */
export class LendingTerm implements LendingShard {
  constructor(
    private readonly raft: Raft,
    private readonly leadership: Leadership,
    private readonly state: ShardState,
  ) {}

  get isLending(): boolean {
    return this.state.isLending;
  }

  get isSettled(): boolean {
    return this.leadership.isSettled;
  }

  get takesEntries(): boolean {
    return this.leadership.takesEntries;
  }

  get lastIndex(): number {
    return this.raft.log.lastIndex;
  }

  get appliedIndex(): number {
    return this.raft.commit;
  }

  get time(): number {
    return Math.max(this.leadership.time, this.state.time);
  }

  proposeLending(isLending: boolean): void {
    this.leadership.propose(EntryKind.lending, encode(bool, isLending));
  }
}
