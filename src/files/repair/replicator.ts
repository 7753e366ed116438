import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Peers } from '../../peers/peers.ts';
import { leaseMs } from '../../peers/support.ts';
import { askMember } from '../../peers/verdict.ts';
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

type Report = { readonly peer: Peer } & ({ kind: 'answer'; holding: Holding } | { kind: 'dead' | 'unsure' });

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
      for (;;) {
        const record = await catalog.find(this.id);
        const standing = record ? await this.improve(record) : { kind: 'absent' as const };
        if (standing) return standing;
      }
    } catch (error) {
      return unanswered(error) ?? { kind: 'waiting' };
    } finally {
      for (const peer of this.concerned.values()) rpc.call(peer, review, this.id).catch(unanswered);
    }
  }

  /** Gives nothing after a step that calls for a fresh look. */
  private async improve(record: FileRecord): Promise<Standing | undefined> {
    const { id, copies, holders } = record;
    const reports = await Promise.all(holders.map((holder) => this.ask(holder)));
    let candidates = this.candidatesIn(reports, record);
    let isSurveyed = true;
    if (!isWellSpread(candidates, copies)) {
      const near = await this.context.neighbourhood(id);
      const others = (near ?? []).filter((peer) => !holders.some((holder) => holder.id === peer.id));
      reports.push(...(await Promise.all(others.map((peer) => this.ask(peer)))));
      candidates = this.candidatesIn(reports, record);
      isSurveyed = near !== undefined;
    }
    const chosen = chooseHolders(id, copies, candidates);
    const stateOf = ({ id }: Peer): Holding['state'] | undefined => {
      const report = reports.find(({ peer }) => peer.id === id);
      return report?.kind === 'answer' ? report.holding.state : undefined;
    };
    const sound = chosen.filter((holder) => holder.isListed && stateOf(holder) === 'sound');
    const lacking = chosen.filter((holder) => !sound.includes(holder) && stateOf(holder));
    if (lacking.length > 0) {
      for (const peer of [...holders, ...lacking]) this.concerned.set(peer.id, peer);
      return void (await this.pinAll(lacking, record.size));
    }

    const isShort = chosen.length < copies;
    const refusals = [...this.refusals.values()];
    const isInDoubt = !isSurveyed || refusals.includes('failed') || reports.some(({ kind }) => kind === 'unsure');
    // As with a record, one disk is not enough while there are others that merely do not answer.
    const isFragile = sound.length < 2 && reports.some(({ kind }) => kind === 'dead');
    if (sound.length < chosen.length || (isShort && (isInDoubt || isFragile))) return { kind: 'waiting' };
    if (isShort && refusals.includes('full')) return { kind: 'full', copies: sound.length };
    // In a mesh too small for all the copies, a holder that is away may still bring one back.
    const kept = holders.filter((holder) => sound.some(({ id }) => id === holder.id) || (isShort && !stateOf(holder)));
    if (sound.length === 0 || kept.length === holders.length) {
      return { kind: 'secure', copies: sound.length, isIdeal: isWellSpread(sound, copies) };
    }
    for (const peer of holders) this.concerned.set(peer.id, peer);
    return void (await this.context.catalog.replace({ ...record, holders: kept }));
  }

  private candidatesIn(reports: readonly Report[], { holders }: FileRecord): Candidate[] {
    const { peers, replaceAfterMs } = this.context;
    return reports.flatMap((report) => {
      const { id, address } = report.peer;
      const listed = holders.find((holder) => holder.id === id);
      if (report.kind !== 'answer') {
        const isAwaited = listed && !this.isUrgent && peers.watch(listed).awayMs < replaceAfterMs;
        return isAwaited ? { ...listed, isListed: true, hasWholeCopy: false } : [];
      }
      const { zone, state, isLeaving } = report.holding;
      if (isLeaving || this.refusals.has(id)) return [];
      return {
        id,
        address,
        zone,
        isListed: listed !== undefined,
        hasWholeCopy: state === 'whole' || state === 'sound',
      };
    });
  }

  /** The failure detector spares each of many files a timeout on the same dead node. */
  private async ask(peer: Peer): Promise<Report> {
    const { peers, rpc, runtime } = this.context;
    if (peer.id !== rpc.self.id && peers.watch(peer).awayMs >= leaseMs) return { peer, kind: 'dead' };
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
