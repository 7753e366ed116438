import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { FileRecord } from '../catalog.ts';
import type { FileContext } from '../context.ts';
import type { Copy } from '../holding/copy.ts';
import { chunkCount, type Manifest } from '../manifest.ts';
import { Swarm } from './swarm.ts';
import type { Transfer } from './transfer.ts';

export interface DownloadPlan {
  /** The copy on this node that is read first, and that keeps what comes from others. */
  readonly copy: Copy | undefined;
  /** A failure to write to the copy then fails the download, where otherwise it goes on without. */
  readonly isPinning?: boolean;
  readonly through?: Peer;
}

/** The verified chunks of one file: from this node's copy where that has them, and otherwise from others. */
export class Download {
  private constructor(
    readonly manifest: Manifest,
    private readonly swarm: Swarm,
    private readonly transfer: Transfer,
    private readonly plan: DownloadPlan,
  ) {}

  static async open(
    context: FileContext,
    record: FileRecord,
    transfer: Transfer,
    plan: DownloadPlan,
  ): Promise<Download> {
    const { copy, isPinning, through } = plan;
    const swarm = new Swarm(context, record, transfer, isPinning ? 'pin' : copy ? 'cache' : 'pass', through);
    const own = await copy?.readManifest();
    const download = new Download(own ?? (await swarm.manifest()), swarm, transfer, plan);
    if (copy && !own) await download.keep(copy.writeManifest(download.manifest));
    return download;
  }

  async chunk(index: number): Promise<Uint8Array> {
    const { copy } = this.plan;
    if (!copy) return this.swarm.chunk(this.manifest, index);
    // Another download on this node may be getting it already. If that one is given up, this one takes over.
    for (let shared = copy.arriving.get(index); shared; shared = copy.arriving.get(index)) {
      const bytes = await this.transfer.wait(shared);
      if (bytes && !this.plan.isPinning) return bytes;
    }
    const obtained = this.obtain(copy, index).finally(() => copy.arriving.delete(index));
    copy.arriving.set(
      index,
      obtained.catch(() => undefined),
    );
    return obtained;
  }

  /** Verifies what the copy has, and gets what it lacks. */
  async fill(onChunk?: (bytes: number) => void): Promise<void> {
    const chunks = this.transfer.inOrder(0, chunkCount(this.manifest.size), (index) => this.chunk(index));
    for await (const { length } of chunks) onChunk?.(length);
  }

  private async obtain(copy: Copy, index: number): Promise<Uint8Array> {
    const own = await copy.readVerified(this.manifest, index);
    if (own) return own;
    const bytes = await this.swarm.chunk(this.manifest, index);
    await this.keep(copy.write(index, bytes));
    return bytes;
  }

  private keep(write: Promise<void>): Promise<void> {
    return this.plan.isPinning ? write : write.catch(unanswered);
  }
}
