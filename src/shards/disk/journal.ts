import { abortable } from '../../core/abort.ts';
import { array, type Codec, decode, encode, string, uint, union } from '../../core/codec.ts';
import { newToken } from '../../core/ids.ts';
import { borrowBuffer, returnBuffer } from '../../core/large-buffers.ts';
import type { Change, Storage } from '../../core/ports.ts';
import type { Runtime } from '../../core/tasks.ts';
import { entries } from '../raft/entries.ts';
import type { RaftRecord } from '../raft/raft.ts';
import { prefixes } from './keys.ts';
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
 * The one writer of a node's shards. The votes and entries of all shards go into one batch and one fsync at a time.
 * Applied changes wait in memory for a checkpoint, which writes them and the replicas that they belong to atomically,
 * and so ends a generation of batches. The next generation goes on meanwhile.
 */
export class Journal {
  private queued: RaftRecord[] = [];
  private queuedBytes = 0;
  private waiting: (() => void)[] = [];
  /** Those that wait for the write under way; nothing if there is none. */
  private writing: (() => void)[] | undefined;
  private scheduled = false;
  private generation: number;
  private generationBytes = 0;
  /** The first write is one, since only a checkpoint says where a replay begins. */
  private checkpointDue = true;
  private isCheckpointWanted = false;
  /** The checkpoint that is being written. */
  private saving: Promise<void> | undefined;
  private unsavedBytes = 0;
  private changedShards = new Set<number>();
  private savingShards = new Set<number>();
  private readonly changedVolumes = new Set<Volume>();
  private readonly changedKeys = new Map<string, Uint8Array | undefined>();

  constructor(
    private readonly storage: Storage,
    private readonly runtime: Runtime,
    private readonly checkpointBytes: number,
    private readonly encodeReplica: (shard: number) => Uint8Array,
    private readonly beforeWrite: () => void,
  ) {
    this.generation = newToken(runtime.random);
    runtime.tasks.every(checkpointEveryMs, () => this.changedShards.size > 0 && this.wantCheckpoint());
  }

  /** Whether the disk has fallen so far behind that nothing more should be taken on. */
  get isBacklogged(): boolean {
    return this.queuedBytes + this.unsavedBytes > maxBacklogBytes;
  }

  /** What was recorded since the last checkpoint, in order. */
  async replay(): Promise<RaftRecord[]> {
    const stored = this.storage.get(prefixes.generation);
    if (!stored) return [];
    const first = decode(uint, stored);
    const replayed = (await this.storage.appended(first)).flatMap((batch) => decode(records, batch));
    this.generation = first + 1;
    for (const { shard } of replayed) this.changedShards.add(shard);
    return replayed;
  }

  volume(id: string): Volume {
    return new Volume(id, this.storage, (volume, bytes) => {
      this.changedVolumes.add(volume);
      this.unsavedBytes += bytes + changeOverheadBytes;
      if (this.unsavedBytes >= this.checkpointBytes) this.wantCheckpoint();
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
    return abortable(new Promise((resolve) => this.afterSync(resolve)), this.runtime.tasks.signal);
  }

  checkpoint(): Promise<void> {
    this.checkpointSoon();
    return this.synced();
  }

  /** Holds nothing up, unless changes come faster than checkpoints save them. */
  private wantCheckpoint(): void {
    if (this.saving) this.checkpointDue = true;
    this.isCheckpointWanted = true;
    this.schedule();
  }

  private schedule(): void {
    if (this.scheduled || this.writing) return;
    this.scheduled = true;
    this.runtime.tasks.soon(this.write);
  }

  private readonly write = async (): Promise<void> => {
    const { tasks } = this.runtime;
    while (this.checkpointDue && this.saving) await this.saving;
    // What stopped the node may have left an entry half applied.
    if (tasks.stopped) return;
    this.beforeWrite();
    const writing = this.waiting;
    const written = this.checkpointDue ? this.save() : this.append();
    this.scheduled = false;
    this.writing = writing;
    this.waiting = [];
    this.queued = [];
    this.queuedBytes = 0;
    await written;
    if (tasks.stopped) return;
    this.writing = undefined;
    if (this.queued.length > 0 || this.checkpointDue || this.isCheckpointWanted) this.schedule();
    for (const run of writing) run();
  };

  private append(): Promise<void> | undefined {
    const written = this.queued.length > 0 ? this.appendQueued() : undefined;
    // Overwrites of a few keys fill the journal and not the volumes.
    if (this.generationBytes >= 4 * this.checkpointBytes) this.wantCheckpoint();
    if (this.isCheckpointWanted && !this.saving) this.runtime.tasks.spawn(() => this.save());
    return written;
  }

  private appendQueued(): Promise<void> {
    const state = { start: 0, end: 0, buffer: null as Buffer | null };
    records.preencode(state, this.queued);
    const borrowed = borrowBuffer(state.end);
    state.buffer = borrowed?.subarray(0, state.end) ?? Buffer.allocUnsafe(state.end);
    records.encode(state, this.queued);
    this.generationBytes += state.end;
    const written = this.storage.append(this.generation, state.buffer);
    return borrowed ? written.then(() => returnBuffer(borrowed)) : written;
  }

  private save(): Promise<void> {
    const volumes = [...this.changedVolumes];
    const changes: Change[] = [[prefixes.generation, encode(uint, ++this.generation)], ...this.changedKeys];
    for (const volume of volumes) volume.save(changes);
    for (const shard of this.changedShards) changes.push([prefixes.replica + shard, this.encodeReplica(shard)]);
    this.changedVolumes.clear();
    this.savingShards = this.changedShards;
    this.changedShards = new Set();
    this.changedKeys.clear();
    this.checkpointDue = false;
    this.isCheckpointWanted = false;
    this.unsavedBytes = 0;
    this.generationBytes = 0;
    this.saving = this.storage.write(changes).then(() => {
      for (const volume of volumes) volume.saved();
      this.savingShards.clear();
      this.saving = undefined;
    });
    return this.saving;
  }
}
