import { encode } from '../../core/codec.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { Follower } from '../raft/follower.ts';
import type { Replica } from '../replica.ts';
import { header, type Part, partTimeoutMs, snapshotPart } from './protocol.ts';

const maxSending = 4;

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
