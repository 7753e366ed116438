import QuickLRU from 'quick-lru';
import type { Peer } from '../../core/ids.ts';
import type { Offers } from '../../overlays/specialization/offers.ts';
import { covers, loads, pointOf } from '../../overlays/specialization/profile.ts';
import type { Specialization } from '../../overlays/specialization/specialization.ts';
import type { FileContext } from '../context.ts';
import { isFileId } from '../manifest.ts';
import type { ChunkAnswer, ChunkRequest, Fit } from '../messages.ts';
import { cacheWhole } from './cache.ts';
import type { Copies } from './copies.ts';
import type { Server } from './server.ts';

/** Another copy costs a whole transfer, which only several readers at once repay. */
const crowd = 3;
const crowdMs = 10_000;
const width = 4;

/** Puts specialization routing in front of a node's copies of files. */
export class FileSpecialist {
  private readonly offers: Offers;
  private readonly readers = new QuickLRU<string, Map<string, number>>({ maxSize: 1024 });

  constructor(
    private readonly context: FileContext,
    private readonly overlay: Specialization,
    private readonly copies: Copies,
    private readonly server: Server,
  ) {
    overlay.stores.push(() => copies.all().map(({ id }) => pointOf(id)));
    this.offers = overlay.trade({
      cached: () => copies.all().flatMap(({ id, kind, isWhole }) => (kind !== 'pinned' && isWhole ? id : [])),
      has: (id) => copies.get(id)?.isWhole === true,
      collect: async (id) => (isFileId(id) ? cacheWhole(context, copies, id) : undefined),
    });
  }

  /** How good a place this node is for a new copy. */
  fitFor(id: string): Fit {
    const { profile } = this.overlay;
    if (profile.load > loads.busy) return 'busy';
    if (profile.range === 1) return 'unspecialized';
    return covers(profile, pointOf(id)) ? 'specialist' : 'elsewhere';
  }

  /** A copy that is put here draws the peak as a request does. */
  inserted(id: string): void {
    if (isFileId(id)) this.overlay.requested(pointOf(id));
  }

  async chunk(request: ChunkRequest, asker: Peer): Promise<ChunkAnswer> {
    if (!isFileId(request.id)) return { kind: 'missing' };
    const refusal = this.refusal(request, asker);
    if (refusal) return refusal;
    const answer = await this.server.chunk(request, asker);
    if (answer.kind !== 'bytes' || this.overlay.profile.range === 1) return answer;
    return { ...answer, sisters: this.overlay.referrals(pointOf(request.id), width).map(({ profile }) => profile) };
  }

  private refusal({ id, index, zone, purpose, manner }: ChunkRequest, asker: Peer): ChunkAnswer | undefined {
    const { overlay } = this;
    const point = pointOf(id);
    const isStored = this.copies.get(id)?.has(index) === true;
    // Nodes that keep what they fetch already serve each other, and two specialists must never wait for one another.
    const mayRefuse = purpose === 'pass' && (manner === 'enlist' || (manner === 'ask' && this.isCrowded(id, asker)));
    if (!mayRefuse) return void overlay.requested(point);
    if (overlay.admit(point, isStored, asker)) return undefined;
    const holder = isStored ? undefined : this.offers.holderOf(id);
    if (holder) return { kind: 'referral', holders: [{ ...holder, zone: undefined }] };
    const referrals = overlay
      .referrals(point, width)
      .filter(({ profile }) => profile.id !== asker.id && (zone === undefined || profile.zone === zone));
    return referrals.length > 0 || !isStored ? { kind: 'busy', referrals } : undefined;
  }

  private isCrowded(id: string, asker: Peer): boolean {
    const now = this.context.runtime.clock.now();
    const others = [...(this.readers.get(id) ?? [])].filter(
      ([reader, at]) => reader !== asker.id && now - at < crowdMs,
    );
    this.readers.set(id, new Map([...others.slice(-crowd), [asker.id, now]]));
    return others.length + 1 >= crowd;
  }
}
