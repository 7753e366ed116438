import { hasCode, unanswered, WeftnetError } from '../../core/errors.ts';
import type { OpenFile } from '../../core/file-system.ts';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import { chunkBytes, chunkCount, chunkLength, hashOf, Manifest, maxFileBytes } from '../manifest.ts';
import type { CommitAnswer, Refusal, UploadAnswer } from '../messages.ts';
import type { Keeper } from '../repair/keeper.ts';
import { type Copies, type Reservation, uploadSuffix } from './copies.ts';
import type { Copy } from './copy.ts';

const maxUploads = 256;
const abandonedAfterMs = 20_000;
const taken: UploadAnswer = { kind: 'taken' };

interface Incoming extends Reservation {
  readonly path: string;
  readonly file: Promise<OpenFile>;
  readonly chunks: Map<number, { hash: string; length: number }>;
  heardAt: number;
  copy?: Copy;
  commit?: Promise<CommitAnswer>;
}

/** Files on their way to this node, which learns their ids only at the end. A full disk is an answer, never a failure. */
export class Uploads {
  private readonly byName = new Map<string, Incoming>();

  constructor(
    private readonly runtime: Runtime,
    private readonly copies: Copies,
    private readonly keeper: Keeper,
    private readonly neighbours: () => Peer[],
  ) {}

  async reserve(name: string, size: number): Promise<UploadAnswer> {
    if (!this.byName.has(name) && this.keeper.isLeaving) return this.refusal('lost');
    const upload = this.byName.get(name) ?? this.begin(name);
    upload.heardAt = this.runtime.clock.now();
    const hasRoom = upload.commit || (size <= maxFileBytes && (await this.copies.reserve(upload, size)));
    return hasRoom ? taken : this.refusal('full');
  }

  async append(name: string, index: number, bytes: Uint8Array): Promise<UploadAnswer> {
    const upload = this.byName.get(name);
    const end = index * chunkBytes + bytes.length;
    if (!upload || upload.commit || bytes.length > chunkBytes || end > maxFileBytes) return this.refusal('lost');
    upload.heardAt = this.runtime.clock.now();
    if (end > upload.size && !(await this.copies.reserve(upload, end))) return this.refusal('full');
    const isWritten = await upload.file
      .then((file) => file.write(index * chunkBytes, bytes))
      .then(() => true, unanswered);
    if (!isWritten) return this.refusal('full');
    if (!upload.chunks.has(index)) upload.missingBytes -= bytes.length;
    upload.chunks.set(index, { hash: hashOf(bytes), length: bytes.length });
    return taken;
  }

  async commit(name: string, size: number, copies: number): Promise<CommitAnswer> {
    const upload = this.byName.get(name);
    if (!upload) return this.refusal('lost');
    upload.commit ??= this.store(upload, size, copies);
    const answer = await upload.commit;
    if (answer.kind === 'again') upload.commit = undefined;
    return answer;
  }

  async end(name: string): Promise<void> {
    const upload = this.byName.get(name);
    if (!upload) return;
    this.byName.delete(name);
    await upload.commit;
    this.copies.reservations.delete(upload);
    if (upload.copy) upload.copy.users--;
    await upload.file.then((file) => file.close()).catch(unanswered);
    await this.copies.fileSystem.remove(upload.path).catch(unanswered);
  }

  async endAll(): Promise<void> {
    await Promise.all([...this.byName.keys()].map((name) => this.end(name)));
  }

  /** The path is this node's own invention, since the name came from the network. */
  private begin(name: string): Incoming {
    const { clock, random, tasks } = this.runtime;
    if (this.byName.size >= maxUploads) throw new WeftnetError('OVERLOADED', 'Too many files are being added at once.');
    const { fileSystem, folder } = this.copies;
    const path = `${folder}/${random.hex(32)}${uploadSuffix}`;
    const file = fileSystem.open(path);
    file.catch(() => {});
    const upload: Incoming = { path, file, chunks: new Map(), size: 0, missingBytes: 0, heardAt: clock.now() };
    this.byName.set(name, upload);
    this.copies.reservations.add(upload);
    const endIfAbandoned = (): unknown =>
      this.byName.get(name) === upload &&
      (clock.now() - upload.heardAt > abandonedAfterMs
        ? this.end(name)
        : tasks.after(abandonedAfterMs / 4, endIfAbandoned));
    endIfAbandoned();
    return upload;
  }

  private async store(upload: Incoming, size: number, copies: number): Promise<CommitAnswer> {
    if (upload.chunks.size !== chunkCount(size)) return this.refusal('lost');
    const chunks = Array.from({ length: upload.chunks.size }, (_, index) => upload.chunks.get(index));
    if (chunks.some((chunk, index) => chunk?.length !== chunkLength(size, index))) return this.refusal('lost');
    const manifest = Manifest.of(
      size,
      chunks.map((chunk) => chunk?.hash ?? ''),
    );
    const place = async (): Promise<Copy> => {
      if (upload.copy) return upload.copy;
      const file = await upload.file;
      await file.write(size, manifest.bytes);
      await file.sync();
      upload.copy = await this.copies.redeem(upload, manifest.id, size);
      await upload.copy.replaceWith(file);
      return upload.copy;
    };
    try {
      return (await this.keeper.adopt(manifest.id, copies, place))
        ? { kind: 'stored', id: manifest.id }
        : this.refusal('lost');
    } catch (error) {
      unanswered(error);
      return hasCode(error, 'STORAGE', 'INVALID_ARGUMENT') ? this.refusal('full') : { kind: 'again' };
    }
  }

  private refusal(kind: Refusal['kind']): Refusal {
    return { kind, others: this.neighbours() };
  }
}
