import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Peers } from '../../peers/peers.ts';
import { leaseMs } from '../../peers/support.ts';
import { askMember, type Verdict } from '../../peers/verdict.ts';
import type { FileRecord } from '../catalog.ts';
import type { FileContext } from '../context.ts';
import { type Holding, holding, pin, review, type Standing } from '../messages.ts';
import { type Candidate, chooseHolders, isWellSpread } from '../policy.ts';

/** Where a file's holders may be looked for. */
export type Neighbourhood = (fileId: string) => Promise<Peer[] | undefined>;

export interface Progress {
  /** Of the copies that are being made. */
  share: number;
  movedBytes: number;
}

interface Report {
  readonly peer: Peer;
  readonly kind: Verdict<Holding>['kind'];
  readonly holding?: Holding;
}

/** Far more than a repair takes, unless nodes that see the mesh differently keep undoing each other's work. */
const maxSteps = 32;

export interface RepairContext extends FileContext {
  readonly peers: Pick<Peers, 'watch'>;
  readonly neighbourhood: Neighbourhood;
  /** How long a holder may stay away before its copy is made anew elsewhere. */
  readonly replaceAfterMs: number;
}

/**
 * One effort to give a file its copies. Any node may make it, and several at once. It adds before it removes, and
 * takes a name off the record only by compare-and-set, after the holders that remain have each vouched for their copy.
 */
export class Replicator {
  readonly progress: Progress = { share: 0, movedBytes: 0 };
  private readonly refusals = new Map<string, 'full' | 'failed'>();
  /** Those who must hear that the record has changed. */
  private readonly concerned = new Map<string, Peer>();

  /** `isUrgent` does not wait for a holder that has only just gone. */
  constructor(
    private readonly context: RepairContext,
    private readonly id: string,
    private readonly isUrgent: boolean,
  ) {}

  async run(): Promise<Standing> {
    const { catalog, rpc } = this.context;
    try {
      for (let step = 0; step < maxSteps; step++) {
        const record = await catalog.find(this.id);
        const standing = record ? await this.improve(record) : { kind: 'absent' as const };
        if (standing) return standing;
      }
      return { kind: 'waiting' };
    } catch (error) {
      return unanswered(error) ?? { kind: 'waiting' };
    } finally {
      for (const peer of this.concerned.values()) rpc.call(peer, review, this.id).catch(unanswered);
    }
  }

  /** Gives nothing after a step that calls for a fresh look. */
  private async improve(record: FileRecord): Promise<Standing | undefined> {
    const { id, copies, holders } = record;
    const { reports, near } = await this.survey(record);
    const holdingOf = ({ id }: Peer): Holding | undefined => reports.find(({ peer }) => peer.id === id)?.holding;
    for (const holder of holders) {
      if ((holdingOf(holder)?.recordVersion ?? record.version) < record.version) this.concerned.set(holder.id, holder);
    }
    const chosen = chooseHolders(id, copies, this.candidatesIn(reports, record));
    const sound = chosen.filter((holder) => holder.isListed && holdingOf(holder)?.state === 'sound');
    const lacking = chosen.filter((holder) => !sound.includes(holder) && holdingOf(holder));
    if (lacking.length > 0) return void (await this.pinAll(lacking, record.size));

    const isShort = chosen.length < copies;
    const refusals = [...this.refusals.values()];
    const isInDoubt = !near || refusals.includes('failed') || reports.some(({ kind }) => kind === 'unsure');
    const silent = near?.filter((member) => !holdingOf(member)) ?? [];
    // As with a record, one disk is not enough while there are members that merely do not answer.
    const isFragile = sound.length < 2 && silent.length > 0;
    if (sound.length < chosen.length || (isShort && (isInDoubt || isFragile))) return { kind: 'waiting' };
    if (isShort && refusals.includes('full')) return { kind: 'full', copies: sound.length };
    // In a mesh too small for all the copies, a member that is away may still bring one back.
    const kept = holders.filter((holder) => [...sound, ...(isShort ? silent : [])].some(({ id }) => id === holder.id));
    if (sound.length === 0 || kept.length === holders.length) {
      return { kind: 'secure', copies: sound.length, isIdeal: isWellSpread(sound, copies) };
    }
    for (const holder of holders) this.concerned.set(holder.id, holder);
    return void (await this.context.catalog.replace({ ...record, holders: kept }));
  }

  /** Asks the holders, and the file's neighbourhood too unless they suffice. `near` is missing if the ring cannot say. */
  private async survey(record: FileRecord): Promise<{ reports: Report[]; near: Peer[] | undefined }> {
    const { id, copies, holders } = record;
    const reports = await Promise.all(holders.map((holder) => this.ask(holder)));
    if (isWellSpread(this.candidatesIn(reports, record), copies)) return { reports, near: [] };
    const near = await this.context.neighbourhood(id);
    const others = near?.filter((peer) => !holders.some((holder) => holder.id === peer.id)) ?? [];
    return { reports: [...reports, ...(await Promise.all(others.map((peer) => this.ask(peer))))], near };
  }

  private candidatesIn(reports: readonly Report[], { holders }: FileRecord): Candidate[] {
    const { peers, replaceAfterMs } = this.context;
    return reports.flatMap((report) => {
      const { id, address } = report.peer;
      const listed = holders.find((holder) => holder.id === id);
      if (!report.holding) {
        const isAwaited = listed && !this.isUrgent && peers.watch(listed).awayMs < replaceAfterMs;
        return isAwaited ? { ...listed, isListed: true, hasWholeCopy: false, fit: 'busy' as const } : [];
      }
      const { zone, state, isLeaving, fit } = report.holding;
      if (isLeaving || this.refusals.has(id)) return [];
      return {
        id,
        address,
        zone,
        isListed: listed !== undefined,
        fit,
        hasWholeCopy: state === 'whole' || state === 'sound',
      };
    });
  }

  /** The failure detector spares each of many files a timeout on the same dead node. */
  private async ask(peer: Peer): Promise<Report> {
    const { peers, rpc, runtime } = this.context;
    if (!rpc.isLinked(peer) && peers.watch(peer).awayMs >= leaseMs) return { peer, kind: 'dead' };
    const reply = await askMember(runtime.clock, rpc, peer, holding, this.id);
    return reply.kind === 'answer' ? { peer: reply.from, kind: 'answer', holding: reply.answer } : { peer, ...reply };
  }

  private async pinAll(nodes: readonly Peer[], size: number): Promise<void> {
    const { rpc, runtime } = this.context;
    const { progress } = this;
    progress.share = 0;
    const pinAt = async (node: Peer): Promise<void> => {
      for (let doneBytes = 0; ; ) {
        const reply = await askMember(runtime.clock, rpc, node, pin, this.id);
        const answer = reply.kind === 'answer' ? reply.answer : { kind: 'failed' as const };
        if (answer.kind === 'pinned') return;
        if (answer.kind !== 'working') return void this.refusals.set(node.id, answer.kind);
        const moreBytes = Math.max(0, answer.doneBytes - doneBytes);
        doneBytes += moreBytes;
        progress.movedBytes += moreBytes;
        progress.share += moreBytes / Math.max(1, size) / nodes.length;
      }
    };
    await Promise.all(nodes.map(pinAt));
  }
}
