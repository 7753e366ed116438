import { hasBit } from '../../core/bitmap.ts';
import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { type FileRecord, noSuchFile } from '../catalog.ts';
import { type FileContext, publishersOf } from '../context.ts';
import { type Holding, holding } from '../messages.ts';
import type { Transfer } from './transfer.ts';

/** A source that owes chunks and has sent none for this long is frozen, unless it has always been that slow. */
const stallMs = 1000;
const surveyEveryMs = 2000;
const starvedSurveyEveryMs = 400;
/** How long the first chunks wait for word of a copy in the caller's own zone. */
const zoneWaitMs = 500;
const maxSources = 64;

/** A node that may have some of the file, and how it has served so far. */
export class Source {
  zone: string | undefined;
  holding: Holding | undefined;
  /** From a failed call until it answers a survey. */
  isDown = false;
  isBeingAsked = false;
  inFlight = 0;
  heardAt = 0;
  roundTripMs = 0;
  /** For one chunk. It starts at a gigabit link's. */
  serviceMs = 4;

  constructor(public peer: Peer) {}

  /** When a chunk that is asked for now should be here. */
  get expectedMs(): number {
    return this.roundTripMs + (this.inFlight + 1) * this.serviceMs;
  }

  get isWhole(): boolean {
    return this.holding?.state === 'whole' || this.holding?.state === 'sound';
  }

  /** Without an index, whether it has the manifest, as any copy does. */
  has(index: number | undefined): boolean {
    const { state = 'none', chunks } = this.holding ?? {};
    if (state !== 'partial' || index === undefined) return state !== 'none';
    return hasBit(chunks, index);
  }

  isStalled(now: number): boolean {
    return this.inFlight > 0 && now - this.heardAt > Math.max(stallMs, 3 * (this.roundTripMs + this.serviceMs));
  }
}

/** Finds out who has a file, from its record and from Tapestry, and keeps that up to date while it is wanted. */
export class Sources {
  private readonly byId = new Map<string, Source>();
  private startedAt: number | undefined;
  private surveyedAt = Number.NEGATIVE_INFINITY;
  private firstSurvey: 'running' | 'over' = 'running';

  constructor(
    private readonly context: FileContext,
    private readonly record: FileRecord,
    private readonly transfer: Transfer,
    private readonly onNews: () => void,
  ) {}

  /** None until a choice among them would be a fair one. */
  get known(): Source[] {
    const { zone, runtime } = this.context;
    const all = [...this.byId.values()];
    const isFair =
      zone === undefined ||
      this.firstSurvey === 'over' ||
      runtime.clock.now() - (this.startedAt ?? 0) > zoneWaitMs ||
      all.some((source) => source.zone === zone && source.isWhole);
    return isFair ? all : [];
  }

  sourceFor(peer: Peer): Source {
    const source = this.byId.get(peer.id) ?? new Source(peer);
    this.byId.set(peer.id, source);
    return source;
  }

  /** The next survey asks what they have. */
  hearOf(peers: readonly Peer[]): void {
    for (const peer of peers)
      if (peer.id !== this.context.rpc.self.id && this.byId.size < maxSources) this.sourceFor(peer);
  }

  /** `isStarved` if some chunk has no source. Then the file may have moved or gone, so its record is read again. */
  keepFresh(isStarved: boolean): void {
    const { clock, tasks } = this.context.runtime;
    const now = clock.now();
    if (now - this.surveyedAt < (isStarved ? starvedSurveyEveryMs : surveyEveryMs)) return;
    const isFirst = this.startedAt === undefined;
    this.startedAt ??= now;
    this.surveyedAt = now;
    tasks.spawn(async () => {
      const listed = isFirst ? this.record.holders : [...this.byId.values()].map(({ peer }) => peer);
      await Promise.all([this.askAll(listed), this.askPublishers(), isStarved && !isFirst && this.readRecord()]);
      this.firstSurvey = 'over';
      this.onNews();
    });
  }

  private async askPublishers(): Promise<void> {
    const publishers = await publishersOf(this.context, this.record.id);
    // A pointer is renewed after a restart, so its address is newer than the record's.
    for (const peer of publishers) if (this.byId.has(peer.id)) this.sourceFor(peer).peer = peer;
    await this.askAll(publishers);
  }

  private async readRecord(): Promise<void> {
    const { id } = this.record;
    const holders = await this.context.catalog.find(id).then((record) => record?.holders ?? null, unanswered);
    if (holders === null) this.transfer.end(noSuchFile(id));
    else await this.askAll(holders ?? []);
  }

  private async askAll(peers: readonly Peer[]): Promise<void> {
    const wanted = peers.filter(({ id }) => id !== this.context.rpc.self.id);
    await Promise.all(
      wanted.map((peer) => (this.byId.has(peer.id) || this.byId.size < maxSources) && this.ask(this.sourceFor(peer))),
    );
  }

  private async ask(source: Source): Promise<void> {
    const { rpc, runtime } = this.context;
    const isKnownWhole = !source.isDown && source.isWhole;
    if (source.isBeingAsked || isKnownWhole || this.transfer.isOver) return;
    source.isBeingAsked = true;
    const call = (): Promise<Holding | undefined> => rpc.call(source.peer, holding, this.record.id).catch(unanswered);
    // The call that makes the link says nothing about distance.
    const isReachable = rpc.isLinked(source.peer) || (await call());
    const sentAt = runtime.clock.now();
    const answer = isReachable ? await call() : undefined;
    source.isBeingAsked = false;
    source.isDown = !answer;
    if (!answer) return;
    source.roundTripMs ||= runtime.clock.now() - sentAt;
    source.holding = answer;
    source.zone = answer.zone;
    this.onNews();
  }
}
