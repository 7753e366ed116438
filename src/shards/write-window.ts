/** The writes that one shard has taken and not yet committed. */
export interface Uncommitted {
  writes: number;
  bytes: number;
  /** Looks since one of them last ended. */
  looks: number;
}

const maxWrites = 512;
const maxBytes = 16 * 2 ** 20;
/** Of all shards together, stuck ones too. */
const maxTotalBytes = 4 * maxBytes;
const stuckAfterLooks = 4;

const isFull = ({ writes, bytes }: Pick<Uncommitted, 'writes' | 'bytes'>): boolean =>
  writes >= maxWrites || bytes >= maxBytes;

/**
 * Bounds the writes that a node has under way as leader. Most of a write's cost falls on followers and checkpoints,
 * which cannot put it off, so an overload would otherwise hold up their heartbeats. A shard that commits nothing has
 * a bound of its own, so that it holds up no other.
 */
export class WriteWindow {
  private readonly byShard = new Map<number, Uncommitted>();
  /** Of the shards that are not stuck. */
  private readonly moving = { writes: 0, bytes: 0 };
  private totalBytes = 0;

  get hasRoom(): boolean {
    return !isFull(this.moving);
  }

  /** Nothing if the write must be refused. */
  take(shard: number, bytes: number): Uncommitted | undefined {
    let own = this.byShard.get(shard);
    if (!own) {
      own = { writes: 0, bytes: 0, looks: 0 };
      this.byShard.set(shard, own);
    }
    if (isFull(own) || this.totalBytes > maxTotalBytes) return undefined;
    this.count(own, 1, bytes);
    return own;
  }

  release(own: Uncommitted, bytes: number): void {
    if (own.looks >= stuckAfterLooks) this.move(own.writes, own.bytes);
    own.looks = 0;
    this.count(own, -1, -bytes);
  }

  /** Called a few times a second. */
  look(): void {
    for (const [shard, own] of this.byShard) {
      if (own.writes === 0) this.byShard.delete(shard);
      else if (++own.looks === stuckAfterLooks) this.move(-own.writes, -own.bytes);
    }
  }

  private count(own: Uncommitted, writes: number, bytes: number): void {
    own.writes += writes;
    own.bytes += bytes;
    this.totalBytes += bytes;
    if (own.looks < stuckAfterLooks) this.move(writes, bytes);
  }

  private move(writes: number, bytes: number): void {
    this.moving.writes += writes;
    this.moving.bytes += bytes;
  }
}
