import type { ChunkRequest } from '../messages.ts';
import type { Source } from './sources.ts';

/** Enough for a crowd of hundreds, each of which serves two. */
const maxReferrals = 8;
const maxRejections = 2;
/** A source that has said `soon` for this long is passed over. */
const soonForMs = 5000;
const askAgainAfterMs = 1000;

/** The search for one chunk, or for the manifest: the one place that decides whom to ask. It sends nothing. */
export class Hunt {
  readonly pending = new Set<Source>();
  private leads: Source[];
  private readonly referrers = new Set<Source>();
  private readonly specialists = new Set<Source>();
  private readonly retryAt = new Map<Source, number>();
  private readonly firstSoonAt = new Map<Source, number>();

  constructor(
    private readonly index: number | undefined,
    private readonly zone: string | undefined,
    private readonly relay: Source | undefined,
  ) {
    this.leads = relay ? [relay] : [];
  }

  /** A lead if there is one. Otherwise the caller's own zone comes first, and then whoever should deliver soonest. */
  next(known: readonly Source[], now: number): Source | undefined {
    const isUsable = (source: Source): boolean =>
      !source.isDown && !source.isStalled(now) && !this.pending.has(source) && now >= (this.retryAt.get(source) ?? now);
    const leads = this.leads.filter(isUsable);
    const usable = leads.length > 0 ? leads : known.filter((source) => source.has(this.index) && isUsable(source));
    const inZone = preferring(usable, (source) => this.zone !== undefined && source.zone === this.zone);
    return preferring(inZone, (source) => !this.referrers.has(source)).sort((a, b) => a.expectedMs - b.expectedMs)[0];
  }

  mannerFor(source: Source): ChunkRequest['manner'] {
    if (source === this.relay) return 'relay';
    if (this.referrers.has(source) || this.referrers.size >= maxReferrals) return 'insist';
    return this.specialists.has(source) ? 'enlist' : 'ask';
  }

  referred(by: Source, leads: Source[]): void {
    this.referrers.add(by);
    this.leads = leads.filter((lead) => !this.referrers.has(lead));
  }

  /** After a few rejections it stops going round, and insists on a node that has the chunk. */
  rejected(by: Source, specialists: Source[]): void {
    for (const specialist of specialists) this.specialists.add(specialist);
    this.referred(by, this.referrers.size < maxRejections ? specialists : []);
  }

  postponed(by: Source, now: number): void {
    const since = this.firstSoonAt.get(by) ?? now;
    this.firstSoonAt.set(by, since);
    if (now - since > soonForMs) this.failed(by, now);
  }

  failed(source: Source, now: number): void {
    this.leads = this.leads.filter((lead) => lead !== source);
    this.retryAt.set(source, now + askAgainAfterMs);
  }
}

function preferring<T>(items: T[], isBetter: (item: T) => boolean): T[] {
  const better = items.filter(isBetter);
  return better.length > 0 ? better : items;
}
