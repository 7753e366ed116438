import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { borrowBuffer, returnBuffer } from '../../core/large-buffers.ts';
import type { FileContext } from '../context.ts';
import { chunkCount, chunkLength, isFileId } from '../manifest.ts';
import type { ChunkAnswer, ChunkRequest, Holding } from '../messages.ts';
import type { Download } from '../transfer/download.ts';
import { Transfer } from '../transfer/transfer.ts';
import { openCaching } from './cache.ts';
import type { Copies } from './copies.ts';
import type { Copy } from './copy.ts';
import { Referrals } from './referrals.ts';

/** Less than an asker takes to think this node frozen. */
const waitMs = 700;
/** Each holds a chunk in memory. */
const maxServing = 64;
const busyPauseMs = 20;
const relayIdleMs = 3000;

const missing: ChunkAnswer = { kind: 'missing' };
const soon: ChunkAnswer = { kind: 'soon' };

interface Relay {
  readonly download: Promise<Download | undefined>;
  askedAt: number;
}

/** Answers other nodes' questions about this node's copies, whole or not. */
export class Server {
  private readonly referrals: Referrals;
  private readonly relays = new Map<string, Relay>();
  private readonly inspecting = new Set<Copy>();
  private serving = 0;

  constructor(
    private readonly context: FileContext,
    private readonly copies: Copies,
  ) {
    this.referrals = new Referrals(context.runtime.clock, context.zone);
  }

  holding(id: string): Pick<Holding, 'zone' | 'state' | 'chunks'> {
    const copy = this.copies.get(id);
    const state = copy?.isSound ? 'sound' : copy?.isWhole ? 'whole' : copy ? 'partial' : 'none';
    const chunks = copy && state === 'partial' ? copy.bitmap() : new Uint8Array();
    return { zone: this.context.zone, state, chunks };
  }

  async manifest(id: string): Promise<ChunkAnswer> {
    return answerWith((await this.copies.get(id)?.readManifest())?.bytes);
  }

  async chunk(request: ChunkRequest, asker: Peer): Promise<ChunkAnswer> {
    const { tasks } = this.context.runtime;
    if (this.serving >= maxServing) return tasks.sleep(busyPauseMs).then(() => soon);
    this.serving++;
    try {
      const relays = request.manner === 'relay' || request.manner === 'enlist';
      return relays ? await this.relay(request) : await this.serve(request, asker);
    } finally {
      this.serving--;
    }
  }

  /** The asker verifies the chunk, and says if it is damaged, so it is not hashed here. */
  private async serve(request: ChunkRequest, asker: Peer): Promise<ChunkAnswer> {
    const { clock, tasks } = this.context.runtime;
    const { id, index } = request;
    const copy = this.copies.get(id);
    const arriving = copy?.has(index) ? undefined : copy?.arriving.get(index);
    const arrived = arriving && (await tasks.within(waitMs, arriving.then(answerWith)));
    if (arriving && arrived?.kind !== 'bytes') return arrived ?? soon;
    if (!copy || !(arrived || copy.has(index))) return missing;
    const holders = this.referrals.refer(request, asker);
    if (holders.length > 0) return { kind: 'referral', holders };
    copy.usedAt = clock.now();
    if (arrived) return arrived;
    const room = borrowBuffer(chunkLength(copy.size, index));
    const bytes = await copy.readChunk(index, room);
    // By then the answer has been copied into its frame. A node never asks itself, which would skip that.
    if (room) clock.soon(() => returnBuffer(room));
    if (!bytes) tasks.spawn(() => this.inspect(id, index));
    return answerWith(bytes);
  }

  /** Looks for itself at a chunk that is said to be damaged. Finding it so starts the mending. */
  async inspect(id: string, index: number): Promise<void> {
    const copy = this.copies.get(id);
    if (!copy || this.inspecting.has(copy)) return;
    this.inspecting.add(copy);
    const manifest = await copy.readManifest();
    if (manifest && copy.has(index)) await copy.readVerified(manifest, index);
    this.inspecting.delete(copy);
  }

  private async relay({ id, index }: ChunkRequest): Promise<ChunkAnswer> {
    const { clock, tasks } = this.context.runtime;
    if (!isFileId(id)) return missing;
    const relay = this.relays.get(id) ?? this.startRelay(id);
    relay.askedAt = clock.now();
    const fetched = relay.download.then((download) =>
      download && index < chunkCount(download.manifest.size) ? download.chunk(index) : undefined,
    );
    return (await tasks.within(waitMs, fetched.catch(unanswered).then(answerWith))) ?? soon;
  }

  /** One that could keep no copy would be of no use to anybody, and leaves the asker to fetch for itself. */
  private startRelay(id: string): Relay {
    const { context } = this;
    const { clock, tasks } = context.runtime;
    const transfer = new Transfer(context.runtime);
    const relay = { download: openCaching(context, this.copies, id, transfer).catch(unanswered), askedAt: clock.now() };
    const endIfIdle = (): unknown =>
      clock.now() - relay.askedAt >= relayIdleMs ? transfer.end() : tasks.after(relayIdleMs / 2, endIfIdle);
    this.relays.set(id, relay);
    transfer.hold(() => this.relays.delete(id));
    endIfIdle();
    return relay;
  }
}

function answerWith(bytes: Uint8Array | undefined): ChunkAnswer {
  return bytes ? { kind: 'bytes', bytes } : missing;
}
