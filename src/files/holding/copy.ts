import { setBit } from '../../core/bitmap.ts';
import { unanswered, WeftnetError } from '../../core/errors.ts';
import type { FileSystem, OpenFile } from '../../core/file-system.ts';
import { chunkBytes, chunkCount, chunkLength, Manifest, manifestLength } from '../manifest.ts';
import { Turns } from '../turns.ts';

/** A copy is one file, named `id-size.kind`: the bytes, and after them the manifest. Renaming it changes its kind. */
export const kinds = ['partial', 'cached', 'pinned'] as const;
export type Kind = (typeof kinds)[number];

export function parseName(name: string): { id: string; size: number; kind: Kind } | undefined {
  const [, id, size, kind] = /^([\da-f]{64})-(0|[1-9]\d{0,11})\.(partial|cached|pinned)$/.exec(name) ?? [];
  return id ? { id, size: Number(size), kind: kind as Kind } : undefined;
}

/** A `doubtful` chunk is not served, but is looked at before it is fetched. */
const [missing, present, doubtful] = [0, 1, 2];

export interface CopyHome {
  readonly fileSystem: FileSystem;
  readonly folder: string;
  damaged(copy: Copy): void;
}

/** This node's copy of one file. Reading never fails: what cannot be read counts as damaged. */
export class Copy {
  /** The transfers that use it. It is not evicted while there are any. */
  users = 0;
  usedAt = Number.NEGATIVE_INFINITY;
  isDeleted = false;
  /** The chunks that a download is getting. Each resolves to nothing if that one gives up. */
  readonly arriving = new Map<number, Promise<Uint8Array | undefined>>();
  private readonly chunks: Uint8Array;
  private presentChunks = 0;
  private hasManifest = false;
  private writes = 0;
  private syncedWrites = 0;
  private opened: { file: Promise<OpenFile>; users: number } | undefined;
  private readonly renaming = new Turns();

  constructor(
    private readonly home: CopyHome,
    readonly id: string,
    readonly size: number,
    public kind: Kind,
    isOnDisk: boolean,
  ) {
    this.chunks = new Uint8Array(chunkCount(size)).fill(isOnDisk ? doubtful : missing);
    if (kind !== 'partial') this.trustAll();
  }

  get isWhole(): boolean {
    return this.hasManifest && this.presentChunks === this.chunks.length && !this.isDeleted;
  }

  get isSound(): boolean {
    return this.isWhole && this.kind === 'pinned' && this.syncedWrites === this.writes;
  }

  /** What it may yet take from the disk. */
  get missingBytes(): number {
    return Math.min(this.size, (this.chunks.length - this.presentChunks) * chunkBytes);
  }

  has(index: number): boolean {
    return this.chunks[index] === present;
  }

  bitmap(): Uint8Array {
    const bits = new Uint8Array(Math.ceil(this.chunks.length / 8));
    for (const [index, state] of this.chunks.entries()) if (state === present) setBit(bits, index);
    return bits;
  }

  async readManifest(): Promise<Manifest | undefined> {
    const bytes = await this.use((file) => file.read(this.size, manifestLength(this.size))).catch(unanswered);
    const manifest = bytes && Manifest.verify(this.id, this.size, bytes);
    const isNewDamage = this.hasManifest && !manifest;
    if (manifest || isNewDamage) this.hasManifest = manifest !== undefined;
    if (isNewDamage) this.home.damaged(this);
    return manifest;
  }

  /** Unverified, for a peer that will verify it. */
  readChunk(index: number, room?: Buffer): Promise<Uint8Array | undefined> {
    return this.use((file) => file.read(index * chunkBytes, chunkLength(this.size, index), room)).catch(unanswered);
  }

  async readVerified(manifest: Manifest, index: number): Promise<Uint8Array | undefined> {
    const before = this.chunks[index];
    if (!before) return undefined;
    const bytes = await this.readChunk(index);
    const isRight = bytes !== undefined && manifest.matches(index, bytes);
    if (isRight) await this.gained(index);
    else if (before === present) {
      this.mark(index, doubtful);
      this.home.damaged(this);
    }
    return isRight ? bytes : undefined;
  }

  async writeManifest({ bytes }: Manifest): Promise<void> {
    await this.writeAt(this.size, bytes);
    this.hasManifest = true;
  }

  async write(index: number, bytes: Uint8Array): Promise<void> {
    await this.writeAt(index * chunkBytes, bytes);
    await this.gained(index);
  }

  /** Resolves once it would be found pinned after a power cut. */
  pin(): Promise<void> {
    return this.rename(async (file) => {
      const { writes } = this;
      await file.sync();
      await this.move(file, 'pinned');
      this.syncedWrites = writes;
    });
  }

  unpin(): Promise<void> {
    return this.rename((file) => this.move(file, 'cached'));
  }

  /** Puts a whole, synced file in place of whatever was here. */
  replaceWith(file: OpenFile): Promise<void> {
    return this.renaming.take(async () => {
      await this.move(file, this.kind);
      this.opened = undefined;
      this.trustAll();
    });
  }

  delete(): Promise<void> {
    this.isDeleted = true;
    return this.renaming.take(async () => {
      // An opening that is under way would make the file again.
      await this.opened?.file.catch(unanswered);
      await this.home.fileSystem.remove(this.pathAs(this.kind));
    });
  }

  private trustAll(): void {
    this.chunks.fill(present);
    this.presentChunks = this.chunks.length;
    this.hasManifest = true;
  }

  private mark(index: number, state: number): void {
    this.presentChunks += Number(state === present) - Number(this.has(index));
    this.chunks[index] = state;
  }

  private async gained(index: number): Promise<void> {
    this.mark(index, present);
    if (this.kind !== 'partial' || !this.isWhole) return;
    await this.rename(async (file) => this.kind === 'partial' && this.move(file, 'cached')).catch(unanswered);
  }

  private async writeAt(position: number, bytes: Uint8Array): Promise<void> {
    await this.use((file) => file.write(position, bytes));
    this.writes++;
  }

  private pathAs(kind: Kind): string {
    return `${this.home.folder}/${this.id}-${this.size}.${kind}`;
  }

  private async move(file: OpenFile, kind: Kind): Promise<void> {
    if (!(await file.moveTo(this.pathAs(kind)))) throw new WeftnetError('STORAGE', `The copy of ${this.id} is gone.`);
    this.kind = kind;
  }

  private async rename(work: (file: OpenFile) => Promise<unknown>): Promise<void> {
    await this.renaming.take(() => this.use(work));
  }

  /** Overlapping uses share one handle, so none opens a name that is just being changed. */
  private async use<T>(work: (file: OpenFile) => Promise<T>): Promise<T> {
    if (this.isDeleted) throw new WeftnetError('UNAVAILABLE', `The copy of ${this.id} was deleted.`);
    this.opened ??= { file: this.home.fileSystem.open(this.pathAs(this.kind)), users: 0 };
    const { opened } = this;
    opened.users++;
    try {
      return await work(await opened.file);
    } finally {
      if (--opened.users === 0) {
        if (this.opened === opened) this.opened = undefined;
        await opened.file.then((file) => file.close()).catch(unanswered);
      }
    }
  }
}
