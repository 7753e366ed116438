import { onAbort } from '../core/abort.ts';
import { unanswered, WeftnetError } from '../core/errors.ts';
import { newToken } from '../core/ids.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { Range } from '../shards/range.ts';
import { type PollAnswer, pollMethod, type RecordChange, sizeOf, unwatchMethod } from './protocol.ts';
import type { Table } from './table.ts';

/** A range that lies in one shard, and the version up to which its changes have been seen. */
export interface Cursor extends Range {
  readonly after: number;
}

/** Half of what one link carries, so that watches never crowd out other requests. */
const maxCursors = 32_768;
const maxAheadBytes = 32 * 2 ** 20;

/**
 * Follows the changes in some ranges of a table, with one waiting request to each shard. A shard is asked again only
 * when its last answer has been taken, so a slow consumer holds at most one page for each.
 */
export class Follower {
  private readonly ended = new AbortController();
  /** For requests that wait out any outage. */
  readonly untilClosed: WaitOptions = { signal: this.ended.signal, timeoutMs: Number.POSITIVE_INFINITY };
  /** A page has a cursor if its range waits for it to be taken. */
  private readonly ready: { cursor?: Cursor; shard: number; changes: RecordChange[] }[] = [];
  private aheadBytesLeft = 0;
  private readonly unlisten: (() => void)[];
  private failure: { error: unknown } | undefined;
  private wake: (() => void) | undefined;
  /** Where each cursor starts. */
  private readonly starts = new Set<string>();
  private readonly number: number;
  /** The polls that are under way, by their range's end. */
  private readonly polling = new Map<string, { cursor: Cursor; shard: number | undefined }>();

  constructor(
    private readonly table: Table,
    private readonly prefix: string,
    signal: AbortSignal | undefined,
  ) {
    const { closing, runtime } = table.access;
    this.number = newToken(runtime.random);
    const failOn = (cause: AbortSignal): (() => void) => onAbort(cause, () => this.fail(cause.reason));
    this.unlisten = [
      onAbort(closing, () => this.close()),
      failOn(runtime.tasks.signal),
      ...(signal ? [failOn(signal)] : []),
    ];
    if (closing.aborted) this.close();
  }

  /** Until the first `next`, goes on asking without waiting for the consumer, for whom shards keep changes only briefly. */
  readAhead(): void {
    this.aheadBytesLeft = maxAheadBytes;
  }

  /** Resolves once every later change is sure to be seen. */
  async open(ranges: readonly Range[], options: WaitOptions | undefined): Promise<Cursor[]> {
    const begin = async ({ start, end }: Range): Promise<Cursor[]> => {
      const cursors: Cursor[] = [];
      for (let from = start; from < end; ) {
        const answer = await this.ask({ start: from, end }, undefined, options);
        cursors.push({ start: from, end: answer.end, after: answer.upTo });
        from = answer.end;
      }
      return cursors;
    };
    try {
      const cursors = (await Promise.all(ranges.map(begin))).flat();
      if (this.table.access.cursors + cursors.length > maxCursors) {
        const message = `This process watches over ${maxCursors} shard ranges; a prefix takes one for each shard.`;
        throw new WeftnetError('OVERLOADED', `${message} Share one watch, or watch keys.`);
      }
      for (const cursor of cursors) this.add(cursor);
      return cursors;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** The next changes, in order for each key; nothing once it is closed. */
  async next(): Promise<RecordChange[] | undefined> {
    this.aheadBytesLeft = 0;
    for (;;) {
      if (this.failure) throw this.failure.error;
      if (this.isClosed) return undefined;
      const page = this.ready.shift();
      if (page) {
        if (page.cursor) this.poll(page.cursor, page.shard);
        return page.changes;
      }
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }

  get isClosed(): boolean {
    return this.ended.signal.aborted;
  }

  close(): void {
    if (this.isClosed) return;
    this.ended.abort();
    this.table.access.cursors -= this.starts.size;
    this.withdraw();
    this.ready.length = 0;
    for (const unlisten of this.unlisten) unlisten();
    this.wake?.();
  }

  /** Polls that were left waiting would fill the links of a process that opens and closes many watches. */
  private withdraw(): void {
    const { rpc, routes } = this.table.askedRouter.context;
    const leaders = [...this.starts].flatMap((start) => routes.find(start)?.target ?? []);
    for (const leader of new Map(leaders.map((peer) => [peer.id, peer])).values()) {
      rpc.call(leader, unwatchMethod, this.number).catch(unanswered);
    }
  }

  /** Ends it, and has `next` throw, unless it has ended already. */
  fail(error: unknown): void {
    if (this.isClosed) return;
    this.failure = { error };
    this.close();
  }

  private add(cursor: Cursor): void {
    if (this.isClosed) return;
    this.starts.add(cursor.start);
    this.table.access.cursors++;
    this.poll(cursor);
  }

  private poll(cursor: Cursor, lastShard?: number): void {
    const poll = { cursor, shard: lastShard };
    this.polling.set(cursor.end, poll);
    const answered = ({ changes, upTo, end, shard }: PollAnswer): void => {
      if (this.polling.get(cursor.end) !== poll) return;
      this.polling.delete(cursor.end);
      // The other half of a split goes on from the same version, since it inherits the changes before the split.
      if (end < cursor.end) this.add({ ...cursor, start: end });
      const next = { start: cursor.start, end, after: upTo };
      if (changes.length === 0) return void (this.joinLeft(next, shard, cursor.after) || this.poll(next, shard));
      const isAhead = this.aheadBytesLeft > 0;
      this.ready.push({ cursor: isAhead ? undefined : next, shard, changes });
      if (isAhead) {
        for (const change of changes) this.aheadBytesLeft -= sizeOf(change);
        this.poll(next, shard);
      }
      this.wake?.();
    };
    this.ask(cursor, cursor.after, this.untilClosed).then(
      answered,
      (error: unknown) => this.polling.get(cursor.end) === poll && this.fail(error),
    );
  }

  /** Makes one cursor of two whose buckets have become one, so that a watched queue leaves no trail here either. */
  private joinLeft({ start, end, after }: Cursor, shard: number, quietSince: number): boolean {
    const left = this.polling.get(start);
    if (left?.shard !== shard || left.cursor.after < quietSince || left.cursor.after > after || this.isClosed)
      return false;
    this.polling.delete(start);
    this.starts.delete(start);
    this.table.access.cursors--;
    this.poll({ ...left.cursor, end }, shard);
    return true;
  }

  private ask({ start, end }: Range, after: number | undefined, options: WaitOptions | undefined): Promise<PollAnswer> {
    const { table, prefix, number: watcher } = this;
    return table.ask(pollMethod, { shard: 0, place: start, end, table: table.name, prefix, after, watcher }, options);
  }
}
