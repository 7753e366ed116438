import { encode } from '../../core/codec.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Page } from '../../shards/disk/volume.ts';
import { type Leader, type ShardView, timeAt } from '../../shards/machine.ts';
import { contains, hashedSpace } from '../../shards/range.ts';
import { command } from '../protocol.ts';
import { expiriesEnd, expiriesFrom, readExpiryRow } from '../tables.ts';
import { Calendar } from './calendar.ts';
import { memoryOf } from './machine.ts';

/** Small enough that applying one batch does not hold up the event loop. */
const batchRows = 256;
const maxSweeping = 256;

/** Removes records from disk when their time has come, through the log of each shard that this node leads. */
export class Expiry {
  private readonly sweeping = new Set<ShardView>();

  constructor(private readonly tasks: Tasks) {}

  check(shard: ShardView, leader: Leader): void {
    const { dueAt } = memoryOf(shard);
    if (dueAt === Number.POSITIVE_INFINITY || dueAt > timeAt(shard, leader)) return;
    if (this.sweeping.has(shard) || this.sweeping.size >= maxSweeping) return;
    this.sweeping.add(shard);
    this.tasks.spawn(() => this.sweep(shard, leader).finally(() => this.sweeping.delete(shard)));
  }

  private sweep(shard: ShardView, leader: Leader): Promise<void> {
    const memory = memoryOf(shard);
    if (shard.space !== hashedSpace) memory.calendar ??= new Calendar(shard);
    return memory.raiseDueAt(async () => {
      for (let from: string | undefined = expiriesFrom(memory.dueAt); from !== undefined; ) {
        const { entries, next }: Page = await (memory.calendar?.firstPage(leader.clockTime, batchRows) ??
          shard.read({ gte: from, lt: expiriesEnd }, batchRows));
        const now = timeAt(shard, leader);
        const rows = entries.map(([row]) => ({ row, ...readExpiryRow(row) }));
        // The other half of a split may share the volume.
        const due = rows.filter(({ expiresAt, place }) => expiresAt <= now && contains(shard, place));
        if (due[0]) {
          await leader.submit(due[0].place, encode(command, { kind: 'expire', rows: due.map(({ row }) => row) }));
          // The clocks may have stepped back before the entry was written.
          if ((due.at(-1)?.expiresAt ?? 0) > shard.time) return due[0].expiresAt;
        }
        const later = rows.find(({ expiresAt }) => expiresAt > now);
        if (later) return later.expiresAt;
        from = next;
      }
      return Number.POSITIVE_INFINITY;
    });
  }
}
