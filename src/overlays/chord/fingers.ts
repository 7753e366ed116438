import { type Peer, ringBits, ringSize } from '../../core/ids.ts';
import type { Peers } from '../../peers/peers.ts';
import type { Caller } from './caller.ts';
import { neighbours } from './messages.ts';
import { newQuery } from './remote.ts';
import type { Router } from './router.ts';
import type { RingTable } from './table.ts';
import type { ChordTuning } from './tuning.ts';

/** Any living node of its interval makes a good finger, so a quiet table can wait this many pauses. */
const maxSlowdown = 32;

/** Keeps one finger in each interval that the successor list does not span: the nearest by round trip. */
export class FingerRepair {
  private slowdown = 1;
  private turn = 0;

  constructor(
    private readonly table: RingTable,
    private readonly router: Router,
    private readonly caller: Caller,
    private readonly peers: Pick<Peers, 'roundTripMs'>,
    private readonly tuning: ChordTuning,
  ) {}

  get pauseMs(): number {
    return this.tuning.fixFingersMs * this.slowdown;
  }

  get hasGaps(): boolean {
    return this.intervals().some((index) => !this.table.fingers.has(index));
  }

  /** Fills every gap, or else refreshes the next finger in turn. */
  async fixFingers(): Promise<void> {
    const { fingers, successor } = this.table;
    // They are the way back for a node that has lost its whole list.
    if (!successor) return;
    const intervals = this.intervals();
    for (const index of fingers.keys()) if (!intervals.includes(index)) fingers.delete(index);
    const gaps = intervals.filter((index) => !fingers.has(index));
    const next = this.turn++ % intervals.length;
    const due = gaps.length > 0 ? gaps : intervals.filter((_, i) => i === next);
    const unchanged = await Promise.all(due.map((index) => this.fixFinger(index)));
    this.slowdown = unchanged.every(Boolean) ? Math.min(maxSlowdown, 2 * this.slowdown) : 1;
  }

  private intervals(): number[] {
    const spanned = this.table.coverage * ringSize;
    const intervals: number[] = [];
    for (let index = ringBits - 1; 2 ** (index + 1) > spanned; index--) intervals.push(index);
    return intervals;
  }

  /** Resolves to whether the finger was right already. */
  private async fixFinger(index: number): Promise<boolean> {
    const { table } = this;
    const candidates = await this.candidates(index);
    if (!candidates) return false;
    const before = table.fingers.get(index);
    const roundTripsMs = new Map<string, number>();
    const time = async (node: Peer): Promise<void> => {
      const ms = before?.roundTripsMs.get(node.id) ?? (await this.peers.roundTripMs(node));
      if (ms !== undefined) roundTripsMs.set(node.id, ms);
    };
    if (candidates.length > 1) await Promise.all(candidates.map(time));
    const cost = (node: Peer): number => roundTripsMs.get(node.id) ?? Number.MAX_VALUE;
    const [node] = candidates.filter((one) => !table.isDead(one)).sort((a, b) => cost(a) - cost(b));
    table.fingers.set(index, { node, roundTripsMs });
    return before !== undefined && before.node?.id === node?.id;
  }

  /** The first nodes of an interval, or nothing if the ring cannot say. */
  private async candidates(index: number): Promise<Peer[] | undefined> {
    const { table } = this;
    const { fingerCandidates } = this.tuning;
    const first = await this.router.findSuccessor(newQuery((table.position + 2 ** index) % ringSize));
    if (first.kind !== 'found') return undefined;
    const inInterval = (node: Peer): boolean => table.ahead(node) >= 2 ** index && table.ahead(node) < 2 ** (index + 1);
    if (!inInterval(first.member)) return [];
    if (fingerCandidates === 1) return [first.member];
    const reply = await this.caller.ask(first.member, neighbours, undefined);
    if (reply.kind !== 'answer') return undefined;
    return [first.member, ...reply.answer.successors.filter(inInterval)].slice(0, fingerCandidates);
  }
}
