import type { Peer } from '../../core/ids.ts';
import { borrowBuffer, returnBuffer } from '../../core/large-buffers.ts';
import type { FileContext } from '../context.ts';
import { chunkLength } from '../manifest.ts';
import type { ChunkAnswer, ChunkRequest, Holding } from '../messages.ts';
import { answerWith, missing, soon, waitMs } from './answers.ts';
import type { Copies } from './copies.ts';
import type { Copy } from './copy.ts';
import { Referrals } from './referrals.ts';
import { Relays } from './relays.ts';

/** Each holds a chunk in memory. */
const maxServing = 64;
const busyPauseMs = 20;

/** Answers other nodes' questions about this node's copies, whole or not. */
export class Server {
  private readonly referrals: Referrals;
  private readonly relays: Relays;
  private readonly inspecting = new Set<Copy>();
  private serving = 0;

  constructor(
    private readonly context: FileContext,
    private readonly copies: Copies,
  ) {
    this.referrals = new Referrals(context.runtime.clock, context.zone);
    this.relays = new Relays(context, copies);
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
      return relays ? await this.relays.chunk(request) : await this.serve(request, asker);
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
}
