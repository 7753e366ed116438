import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Timer } from '../../core/ports.ts';
import type { FileRecord } from '../catalog.ts';
import type { FileContext } from '../context.ts';
import { Manifest } from '../manifest.ts';
import * as messages from '../messages.ts';
import { Hunt } from './hunt.ts';
import { type Source, Sources } from './sources.ts';
import type { Transfer } from './transfer.ts';

const tickMs = 100;
/** A dead source shows long before this, as a lost link. */
const callTimeoutMs = 60_000;

/** Gets verified parts of one file from other nodes. It asks nobody until a part is wanted. */
export class Swarm {
  private readonly sources: Sources;
  private readonly waiters: (() => void)[] = [];
  private tick: Timer | undefined;

  constructor(
    private readonly context: FileContext,
    private readonly record: FileRecord,
    private readonly transfer: Transfer,
    private readonly purpose: messages.Purpose,
    private readonly through?: Peer,
  ) {
    this.sources = new Sources(context, record, transfer, () => this.wake());
  }

  manifest(): Promise<Manifest> {
    return this.hunt(undefined, (bytes) => Manifest.verify(this.record.id, this.record.size, bytes));
  }

  chunk(manifest: Manifest, index: number): Promise<Uint8Array> {
    return this.hunt(index, (bytes) => (manifest.matches(index, bytes) ? bytes : undefined));
  }

  /** Asks one source at a time, and another as well whenever those that were asked have stalled. */
  private async hunt<T>(index: number | undefined, verify: (bytes: Uint8Array) => T | undefined): Promise<T> {
    const { clock, tasks } = this.context.runtime;
    const { sources, transfer, through } = this;
    const isRelayed = through && through.id !== this.context.rpc.self.id && index !== undefined;
    const relay = isRelayed ? sources.sourceFor(through) : undefined;
    const hunt = new Hunt(index, this.context.zone, relay);
    const since = clock.now();
    let found: T | undefined;
    while (found === undefined) {
      transfer.check(since, `no node that answers has an undamaged copy of ${this.record.id}. Check its holders.`);
      const now = clock.now();
      const isWaiting = [...hunt.pending].some((source) => !source.isStalled(now));
      const source = isWaiting ? undefined : hunt.next(sources.known, now);
      sources.keepFresh(!isWaiting && !source);
      if (source) {
        hunt.pending.add(source);
        tasks.spawn(async () => {
          const answer = await this.ask(source, index, hunt.mannerFor(source));
          found ??= this.take(answer, source, index, hunt, verify);
          hunt.pending.delete(source);
          this.wake();
        });
      }
      await transfer.wait(this.news());
    }
    transfer.progressed();
    return found;
  }

  private async ask(
    source: Source,
    index: number | undefined,
    manner: messages.ChunkRequest['manner'],
  ): Promise<messages.ChunkAnswer | undefined> {
    const { rpc, zone, runtime } = this.context;
    const { id } = this.record;
    const sentAt = runtime.clock.now();
    const place = ++source.inFlight;
    if (place === 1) source.heardAt = sentAt;
    const answer = await (index === undefined
      ? rpc.call(source.peer, messages.manifest, id, callTimeoutMs)
      : rpc.call(source.peer, messages.chunk, { id, index, zone, purpose: this.purpose, manner }, callTimeoutMs)
    ).catch(unanswered);
    source.inFlight--;
    source.isDown = !answer;
    source.heardAt = runtime.clock.now();
    if (answer?.kind === 'bytes' && index !== undefined) {
      const tookMs = Math.max(0, source.heardAt - sentAt - source.roundTripMs);
      source.serviceMs += (Math.max(0.5, tookMs / place) - source.serviceMs) / 4;
      this.transfer.paced(tookMs);
    }
    return answer;
  }

  private take<T>(
    answer: messages.ChunkAnswer | undefined,
    source: Source,
    index: number | undefined,
    hunt: Hunt,
    verify: (bytes: Uint8Array) => T | undefined,
  ): T | undefined {
    const { rpc, runtime } = this.context;
    const now = runtime.clock.now();
    const found = answer?.kind === 'bytes' ? verify(answer.bytes) : undefined;
    if (answer?.kind === 'bytes') this.sources.hearOf(answer.sisters ?? []);
    if (found !== undefined) return found;
    if (answer?.kind === 'referral') {
      const leads = answer.holders.map((holder) =>
        Object.assign(this.sources.sourceFor(holder), { zone: holder.zone }),
      );
      hunt.referred(source, leads);
    } else if (answer?.kind === 'busy') {
      const specialists = answer.referrals.map(({ profile, estimateMs }) => {
        const specialist = this.sources.sourceFor(profile);
        specialist.roundTripMs ||= estimateMs;
        return specialist;
      });
      hunt.rejected(source, specialists);
    } else if (answer?.kind === 'soon') hunt.postponed(source, now);
    else hunt.failed(source, now);
    // It has evicted its copy, or found it damaged, and the next survey will say what is left.
    if (answer?.kind === 'missing' && source.isWhole) source.holding = undefined;
    if (answer?.kind === 'bytes' && index !== undefined)
      rpc.notify(source.peer, messages.damaged, { id: this.record.id, index });
    return undefined;
  }

  private news(): Promise<void> {
    this.tick ??= this.context.runtime.tasks.after(tickMs, () => this.wake());
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  private wake(): void {
    this.tick?.cancel();
    this.tick = undefined;
    for (const resolve of this.waiters.splice(0)) resolve();
  }
}
