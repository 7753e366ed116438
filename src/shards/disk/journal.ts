import { abortable } from '../../core/abort.ts';
import { array, type Codec, decode, encode, string, uint, union } from '../../core/codec.ts';
import { digitsOf, positionOf } from '../../core/ids.ts';
import type { Change, Storage } from '../../core/ports.ts';
import type { Tasks } from '../../core/tasks.ts';
import { entries } from '../raft/entries.ts';
import type { RaftRecord } from '../raft/raft.ts';
import { prefixes, readAll } from './keys.ts';
import { Volume } from './volume.ts';

const records: Codec<RaftRecord[]> = array(
  union<RaftRecord>({
    vote: { shard: uint, term: uint, votedFor: string },
    entries: { shard: uint, index: uint, entries },
  }),
);

/** What one change costs beyond its own bytes, in memory and in time at a checkpoint. */
const changeOverheadBytes = 200;
const maxBacklogBytes = 64 * 2 ** 20;
/** Bounds what a quiet node holds in memory, and replays after a crash. */
const checkpointEveryMs = 10_000;

/**
 * The one writer of a node's shards. The votes and entries of all shards go into one key and one fsync at a time.
 * Applied changes wait in memory for a checkpoint, which writes them, the replicas that they belong to and the
 * deletion of the journal in one atomic batch.
 */
export class Journal {
  private queued: RaftRecord[] = [];
  private queuedBytes = 0;
  private waiting: (() => void)[] = [];
  /** Those that wait for the write under way; nothing if there is none. */
  private writing: (() => void)[] | undefined;
  private scheduled = false;
  private firstBatch = 0;
  private nextBatch = 0;
  private journalBytes = 0;
  private checkpointDue = false;
  private unsavedBytes = 0;
  private changedShards = new Set<number>();
  private savingShards = new Set<number>();
  private readonly changedVolumes = new Set<Volume>();
  private readonly changedKeys = new Map<string, Uint8Array | undefined>();

  constructor(
    private readonly storage: Storage,
    private readonly tasks: Tasks,
    private readonly checkpointBytes: number,
    private readonly encodeReplica: (shard: number) => Uint8Array,
    private readonly beforeWrite: () => void,
  ) {
    tasks.every(checkpointEveryMs, () => this.changedShards.size > 0 && this.checkpointSoon());
  }

  /** Whether the disk has fallen so far behind that nothing more should be taken on. */
  get isBacklogged(): boolean {
    return this.queuedBytes + this.unsavedBytes > maxBacklogBytes;
  }

  /** Whether a write is under way that may take far longer than an fsync. */
  get isCheckpointing(): boolean {
    return this.savingShards.size > 0;
  }

  /** What was recorded since the last checkpoint, in order. */
  async *replay(): AsyncGenerator<RaftRecord[]> {
    for await (const [key, value] of readAll(this.storage, prefixes.journal)) {
      const batch = positionOf(key.slice(1));
      if (this.journalBytes === 0) this.firstBatch = batch;
      this.nextBatch = batch + 1;
      this.journalBytes += value.length;
      const replayed = decode(records, value);
      for (const { shard } of replayed) this.changedShards.add(shard);
      yield replayed;
    }
  }

  volume(id: string): Volume {
    return new Volume(id, this.storage, (volume, bytes) => {
      this.changedVolumes.add(volume);
      this.unsavedBytes += bytes + changeOverheadBytes;
      if (this.unsavedBytes >= this.checkpointBytes) this.checkpointSoon();
    });
  }

  record(record: RaftRecord): void {
    this.queued.push(record);
    if (record.kind === 'entries') for (const { data } of record.entries) this.queuedBytes += data.length;
    this.changed(record.shard);
    this.schedule();
  }

  /** Includes the shard's replica in the next checkpoint. */
  changed(shard: number): void {
    this.changedShards.add(shard);
  }

  /** Whether the disk has all that is known of the shard, outside the journal. */
  isSaved(shard: number): boolean {
    return !this.changedShards.has(shard) && !this.savingShards.has(shard);
  }

  /** Includes a key of the caller's own in the next checkpoint. */
  set(key: string, value: Uint8Array | undefined): void {
    this.changedKeys.set(key, value);
  }

  /** Makes the next write a checkpoint, so that nothing recorded from now on is durable before the present state. */
  checkpointSoon(): void {
    this.checkpointDue = true;
    this.schedule();
  }

  afterSync(run: () => void): void {
    if (this.queued.length > 0 || this.checkpointDue) this.waiting.push(run);
    else if (this.writing) this.writing.push(run);
    else run();
  }

  synced(): Promise<void> {
    return abortable(new Promise((resolve) => this.afterSync(resolve)), this.tasks.signal);
  }

  checkpoint(): Promise<void> {
    this.checkpointSoon();
    return this.synced();
  }

  private schedule(): void {
    if (this.scheduled || this.writing) return;
    this.scheduled = true;
    this.tasks.soon(() => this.write());
  }

  private async write(): Promise<void> {
    this.beforeWrite();
    // Overwrites of a few keys fill the journal and not the volumes.
    const isCheckpoint = this.checkpointDue || this.journalBytes >= 4 * this.checkpointBytes;
    const volumes = isCheckpoint ? [...this.changedVolumes] : [];
    const writing = this.waiting;
    this.scheduled = false;
    this.writing = writing;
    this.waiting = [];
    const written = this.storage.write(isCheckpoint ? this.takeCheckpoint(volumes) : [this.takeBatch()]);
    this.queued = [];
    this.queuedBytes = 0;
    await written;
    if (this.tasks.stopped) return;
    for (const volume of volumes) volume.saved();
    if (isCheckpoint) this.savingShards.clear();
    this.writing = undefined;
    if (this.queued.length > 0 || this.checkpointDue) this.schedule();
    for (const run of writing) run();
  }

  private takeBatch(): Change {
    const value = encode(records, this.queued);
    this.journalBytes += value.length + changeOverheadBytes;
    return [prefixes.journal + digitsOf(this.nextBatch++), value];
  }

  private *takeCheckpoint(volumes: Volume[]): Generator<Change> {
    for (const volume of volumes) yield* volume.save();
    for (const shard of this.changedShards) yield [prefixes.replica + shard, this.encodeReplica(shard)];
    yield* this.changedKeys;
    while (this.firstBatch < this.nextBatch) yield [prefixes.journal + digitsOf(this.firstBatch++), undefined];
    this.changedVolumes.clear();
    this.savingShards = this.changedShards;
    this.changedShards = new Set();
    this.changedKeys.clear();
    this.checkpointDue = false;
    this.unsavedBytes = 0;
    this.journalBytes = 0;
  }
}
