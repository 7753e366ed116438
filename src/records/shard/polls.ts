import { encode } from '../../core/codec.ts';
import { WeftnetError } from '../../core/errors.ts';
import { positionDigits } from '../../core/ids.ts';
import { limits } from '../../core/limits.ts';
import type { Tasks } from '../../core/tasks.ts';
import { type Leader, type ShardView, timeAt } from '../../shards/machine.ts';
import { earlier, hashedSpace } from '../../shards/range.ts';
import { command, type PollAnswer, type PollRequest, type RecordChange, sizeOf } from '../protocol.ts';
import { type Feed, feedLeaseMs } from './feed.ts';
import { memoryOf } from './machine.ts';

/** A quiet poll is answered after this long, or this much that is not its own, so that feeds outlast its cursor. */
const parkMs = 20_000;
const maxSkippedBytes = 32 * 1024;

/** The shard's leader, or a watcher's number. */
type Party = Leader | number;

/** Answers watchers' polls from the feeds, and holds a poll until there is something to tell. */
export class Polls {
  private readonly parked = new Map<Party, Set<() => void>>();

  constructor(private readonly tasks: Tasks) {}

  async poll(shard: ShardView, request: PollRequest, leader: Leader): Promise<Omit<PollAnswer, 'shard'>> {
    const away = shard.space === hashedSpace ? undefined : memoryOf(shard).feeds.get(request.table)?.away;
    const cursor = `${request.watcher} ${request.place}`;
    away?.delete(cursor);
    const answer = await this.answer(shard, request, leader);
    // Only after changes does the next poll wait for the watcher's consumer.
    if (answer.changes.length > 0) away?.set(cursor, answer.upTo);
    return answer;
  }

  private async answer(shard: ShardView, request: PollRequest, leader: Leader): Promise<Omit<PollAnswer, 'shard'>> {
    const { table, place, prefix } = request;
    const { feeds } = memoryOf(shard);
    if ((feeds.get(table)?.until ?? 0) < timeAt(shard, leader) + feedLeaseMs / 2) {
      await leader.submit(place, encode(command, { kind: 'watch', table }));
    }
    const feed = feeds.get(table);
    if (!feed) throw new WeftnetError('UNAVAILABLE', 'The watch lapsed as it was set up.');
    const { end, after } = feed.resume(place, earlier(request.end, shard.end), request.after ?? shard.version);
    if (request.after === undefined) return { changes: [], upTo: after, end };
    const matches = (change: RecordChange): boolean =>
      change.place >= place && change.place < end && change.place.startsWith(prefix, positionDigits);
    const answer = collect(shard, feed, after, matches, end);
    // The caller must hear of a split at once, to start on the other half.
    if (answer.changes.length > 0 || end < request.end) return answer;
    const upTo = await this.park(feed, [leader, request.watcher], answer.upTo, matches);
    return feeds.get(table) === feed ? collect(shard, feed, upTo, matches, end) : { changes: [], upTo, end };
  }

  /** Answers the polls of a shard whose leader or range has changed, or those of a watcher that has closed. */
  release(party: Party): void {
    for (const wake of this.parked.get(party) ?? []) wake();
  }

  /** Gives the version up to which nothing matched. */
  private park(
    feed: Feed,
    parties: Party[],
    from: number,
    matches: (change: RecordChange) => boolean,
  ): Promise<number> {
    return new Promise((resolve) => {
      let upTo = from;
      let skippedBytes = 0;
      const listen = (change?: RecordChange): void => {
        if (!change) return wake();
        skippedBytes += sizeOf(change);
        if (matches(change)) return wake();
        upTo = change.version;
        if (skippedBytes > maxSkippedBytes) wake();
      };
      const wake = (): void => {
        timer.cancel();
        feed.listeners.delete(listen);
        for (const party of parties) {
          const parked = this.parked.get(party);
          if (parked?.delete(wake) && parked.size === 0) this.parked.delete(party);
        }
        resolve(upTo);
      };
      const timer = this.tasks.after(parkMs, wake);
      feed.listeners.add(listen);
      for (const party of parties) this.parked.set(party, (this.parked.get(party) ?? new Set()).add(wake));
    });
  }
}

function collect(
  shard: ShardView,
  feed: Feed,
  after: number,
  matches: (change: RecordChange) => boolean,
  end: string,
): Omit<PollAnswer, 'shard'> {
  if (after < feed.floor) {
    throw new WeftnetError('WATCH_GAP', 'The watcher fell behind and may have missed changes. Start it again.');
  }
  const changes: RecordChange[] = [];
  let bytes = 0;
  for (const change of feed.after(after)) {
    if (!matches(change)) continue;
    changes.push(change);
    bytes += sizeOf(change);
    if (bytes >= limits.pageBytes) return { changes, upTo: change.version, end };
  }
  return { changes, upTo: Math.max(after, shard.version), end };
}
