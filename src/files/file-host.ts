import { unanswered } from '../core/errors.ts';
import type { FileSystem } from '../core/file-system.ts';
import type { Peer } from '../core/ids.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { Specialization } from '../overlays/specialization/specialization.ts';
import type { Tapestry } from '../overlays/tapestry/tapestry.ts';
import { Copies } from './holding/copies.ts';
import { Server } from './holding/server.ts';
import { FileSpecialist } from './holding/specialist.ts';
import { Uploads } from './holding/uploads.ts';
import { isFileId, keyOfFile } from './manifest.ts';
import * as messages from './messages.ts';
import { Auditor } from './repair/auditor.ts';
import { drainCopies } from './repair/drain.ts';
import { Keeper, pollMs } from './repair/keeper.ts';
import { type RepairContext, Replicator } from './repair/replicator.ts';
import { Scrubber } from './repair/scrubber.ts';
import { shortFiles } from './report.ts';

/** Long enough for whoever asked for the copy to finish, which is cheaper than joining in. */
const reviewAfterPinMs = 3000;

export interface FileStore {
  readonly fileSystem: FileSystem;
  readonly folder: string;
  readonly quotaBytes: number | undefined;
}

/** Everything that a node does for files: wires the parts to each other and to their messages. */
export class FileHost {
  readonly copies: Copies;
  private readonly keeper: Keeper;
  private readonly auditor: Auditor;
  private readonly scrubber: Scrubber;
  private readonly server: Server;
  private readonly specialist: FileSpecialist;
  private readonly uploads: Uploads;
  private readonly securing = new Map<string, { replicator: Replicator; standing: Promise<messages.Standing> }>();

  constructor(
    private readonly context: RepairContext,
    { fileSystem, folder, quotaBytes }: FileStore,
    private readonly tapestry: Tapestry,
    overlay: Specialization,
    neighbours: () => Peer[],
  ) {
    const { runtime } = context;
    this.copies = new Copies(runtime.clock, fileSystem, folder, quotaBytes, () => overlay.profile, {
      added: (copy) => {
        this.auditor.track(copy.id, copy.kind === 'pinned');
        this.scrubber.track(copy);
        this.setPublished(copy.id, true);
      },
      deleted: (copy) => {
        this.auditor.forget(copy.id);
        this.scrubber.forget(copy);
        this.setPublished(copy.id, false);
      },
      damaged: ({ id }) => {
        runtime.logger.warn({ file: id }, 'A copy of a file is damaged, and will be mended from others');
        this.auditor.review(id);
      },
    });
    this.keeper = new Keeper(context, this.copies, (id) => this.auditor.review(id, reviewAfterPinMs));
    this.server = new Server(context, this.copies);
    this.specialist = new FileSpecialist(context, overlay, this.copies, this.server);
    this.uploads = new Uploads(runtime, this.copies, this.keeper, neighbours);
    this.auditor = new Auditor(context, this.copies, this.keeper);
    this.scrubber = new Scrubber(runtime);
  }

  async start(): Promise<void> {
    const { keeper, server, specialist, uploads, auditor } = this;
    const { rpc, runtime } = this.context;
    await this.copies.load();
    rpc.handle(messages.holding, (id) => ({
      ...server.holding(id),
      isLeaving: keeper.isLeaving,
      fit: specialist.fitFor(id),
      recordVersion: auditor.recordVersionOf(id),
    }));
    rpc.handle(shortFiles, () => auditor.shortFiles());
    rpc.handle(messages.manifest, (id) => server.manifest(id));
    rpc.handle(messages.chunk, (request, from) => specialist.chunk(request, from));
    rpc.on(messages.damaged, ({ id, index }) => runtime.tasks.spawn(() => server.inspect(id, index)));
    rpc.handle(messages.pin, (id) => {
      specialist.inserted(id);
      return keeper.pin(id);
    });
    rpc.handle(messages.review, (id) => this.review(id));
    rpc.handle(messages.reserve, ({ upload, size }) => uploads.reserve(upload, size));
    rpc.handle(messages.append, ({ upload, index, bytes }) => uploads.append(upload, index, bytes));
    rpc.handle(messages.commit, ({ upload, size, copies }) => uploads.commit(upload, size, copies));
    rpc.handle(messages.endUpload, (upload) => uploads.end(upload).then(() => undefined));
    rpc.handle(messages.secure, ({ id, upload }) => this.secure(id, upload));
    // This node may be the one that was cut off, and have missed a removal.
    this.tapestry.onReunion(() => auditor.reviewAll());
    auditor.start();
    this.scrubber.start();
  }

  membersChanged(): void {
    this.auditor.membersChanged();
  }

  /** Takes no more copies, and moves the pinned ones away. Resolves to false if no other node is there for them. */
  leave(options: WaitOptions | undefined): Promise<boolean> {
    this.keeper.isLeaving = true;
    return drainCopies(this.context, this.copies, this.keeper, options);
  }

  /** Leaves and then runs `rest`. Unless both succeed, the node goes back to taking copies. */
  async drain(options: WaitOptions | undefined, rest: () => Promise<boolean>): Promise<boolean> {
    let isDrained = false;
    try {
      isDrained = (await this.leave(options)) && (await rest());
      return isDrained;
    } finally {
      this.keeper.isLeaving = isDrained;
    }
  }

  close(): Promise<void> {
    return this.uploads.endAll();
  }

  /** At once, and not behind the repairs that are waiting, so that a removal has freed the space when it resolves. */
  private async review(id: string): Promise<undefined> {
    if (this.copies.get(id)) await this.keeper.reconcile(id).catch(unanswered);
    this.auditor.review(id);
  }

  /** Each `add` gets an effort of its own, since one that began earlier may have read an older record. */
  private async secure(id: string, upload: string): Promise<messages.Standing> {
    if (!isFileId(id)) return { kind: 'absent' };
    let effort = this.securing.get(upload);
    if (!effort) {
      const replicator = new Replicator(this.context, id, true);
      effort = { replicator, standing: replicator.run().finally(() => this.securing.delete(upload)) };
      this.securing.set(upload, effort);
    }
    const standing = await this.context.runtime.tasks.within(pollMs, effort.standing);
    return standing ?? { kind: 'working', ...effort.replicator.progress };
  }

  /** A copy that cannot be published is still found through its record. */
  private setPublished(id: string, isPublished: boolean): void {
    this.context.runtime.tasks.spawn(() => {
      this.tapestry.publisher.set(keyOfFile(id), isPublished);
      return this.tapestry.spread(keyOfFile(id));
    });
  }
}
