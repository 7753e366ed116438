import { unanswered } from '../../core/errors.ts';
import type { FileContext } from '../context.ts';
import { chunkCount, isFileId } from '../manifest.ts';
import type { ChunkAnswer, ChunkRequest } from '../messages.ts';
import type { Download } from '../transfer/download.ts';
import { Transfer } from '../transfer/transfer.ts';
import { answerWith, missing, soon, waitMs } from './answers.ts';
import { openCaching } from './cache.ts';
import type { Copies } from './copies.ts';

const relayIdleMs = 3000;

interface Relay {
  readonly download: Promise<Download | undefined>;
  askedAt: number;
}

/** Files that this node fetches for an asker, and keeps a copy of. */
export class Relays {
  private readonly byId = new Map<string, Relay>();

  constructor(
    private readonly context: FileContext,
    private readonly copies: Copies,
  ) {}

  async chunk({ id, index }: ChunkRequest): Promise<ChunkAnswer> {
    const { clock, tasks } = this.context.runtime;
    if (!isFileId(id)) return missing;
    const relay = this.byId.get(id) ?? this.start(id);
    relay.askedAt = clock.now();
    const fetched = relay.download.then((download) =>
      download && index < chunkCount(download.manifest.size) ? download.chunk(index) : undefined,
    );
    return (await tasks.within(waitMs, fetched.catch(unanswered).then(answerWith))) ?? soon;
  }

  /** One that could keep no copy would be of no use to anybody, and leaves the asker to fetch for itself. */
  private start(id: string): Relay {
    const { context } = this;
    const { clock, tasks } = context.runtime;
    const transfer = new Transfer(context.runtime);
    const relay = { download: openCaching(context, this.copies, id, transfer).catch(unanswered), askedAt: clock.now() };
    const endIfIdle = (): unknown =>
      clock.now() - relay.askedAt >= relayIdleMs ? transfer.end() : tasks.after(relayIdleMs / 2, endIfIdle);
    this.byId.set(id, relay);
    transfer.hold(() => this.byId.delete(id));
    endIfIdle();
    return relay;
  }
}
