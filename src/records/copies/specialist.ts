import { unanswered } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import { loads } from '../../overlays/specialization/profile.ts';
import { furthestFirst } from '../../overlays/specialization/pruning.ts';
import type { Specialization } from '../../overlays/specialization/specialization.ts';
import type { Crowding } from '../../overlays/specialization/trail.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import type { Borrowed } from './borrowed.ts';
import {
  type CopyAnswer,
  type CopyRequest,
  copyMethod,
  type HotKey,
  type Lent,
  pointOfKey,
  type Served,
} from './protocol.ts';
import { Tally } from './tally.ts';

/** A key that takes more of a busy node than the first needs more nodes. With less than the second, it has too many. */
const crowdedLoad = 0.25;
const sparseLoad = 0.15;

const unlent: Served = { kind: 'unlent' };

/** Serves other processes' reads of hot records, from copies that it borrows. */
export class Specialist {
  private readonly points = new Map<string, number>();
  private readonly tally = new Tally();

  constructor(
    private readonly runtime: Runtime,
    rpc: Pick<Rpc, 'handle'>,
    private readonly overlay: Specialization,
    private readonly borrowed: Borrowed,
    private readonly askLeader: (key: HotKey) => Promise<Lent>,
    private readonly maxKeys = 1024,
  ) {
    overlay.stores.push(() => [...this.points].flatMap(([key, point]) => (borrowed.peek(key) ? point : [])));
    rpc.handle(copyMethod, (request, from) => this.serve(request, from));
  }

  private serve(request: CopyRequest, from: Peer): CopyAnswer | Promise<CopyAnswer> {
    const { overlay, borrowed, tally } = this;
    const now = this.runtime.clock.now();
    const key = keyOf(request.table, request.place);
    const point = this.points.get(key) ?? pointOfKey(request);
    const share = tally.add(key, now) / tally.total;
    const answer = (served: Served): CopyAnswer => ({
      served,
      crowding: crowdingOf(overlay.profile.load, share),
      profile: overlay.profile,
      referrals: overlay.referrals(point, request.width),
    });
    if (!overlay.admit(point, borrowed.peek(key) !== undefined, from)) return answer({ kind: 'busy' });
    this.shelve(key, point);
    const served = obtainCopy(this.runtime, borrowed, key, () => this.askLeader(request));
    return served instanceof Promise ? served.then(answer) : answer(served);
  }

  private shelve(key: string, point: number): void {
    const { points, borrowed } = this;
    if (points.has(key)) return;
    if (points.size >= this.maxKeys) {
      for (const held of points.keys()) if (!borrowed.peek(held) && !borrowed.pending(held)) points.delete(held);
      const excess = points.size - Math.floor(0.95 * this.maxKeys);
      const victims = furthestFirst(this.overlay.profile.peak, [...points], ([, at]) => at);
      for (const [victim] of victims.slice(0, Math.max(0, excess))) {
        points.delete(victim);
        borrowed.drop(victim);
      }
    }
    points.set(key, point);
  }
}

function crowdingOf(load: number, share: number): Crowding {
  if (load > loads.busy - 0.1 && load * share > crowdedLoad) return 'crowded';
  return load * share < sparseLoad && load < loads.busy ? 'sparse' : 'steady';
}

/** Answers one read from the copy, which is borrowed first if need be. */
export function obtainCopy(
  { clock, tasks }: Runtime,
  borrowed: Borrowed,
  key: string,
  ask: () => Promise<Lent>,
): Served | Promise<Served> {
  const fromCopy = (): Served | undefined => {
    const copy = borrowed.peek(key);
    const now = clock.now();
    if (!copy || !borrowed.use(copy, now)) return undefined;
    if (borrowed.isDue(copy, now)) tasks.spawn(() => borrowed.borrow(key, ask));
    return { kind: 'copy', record: copy.record };
  };
  const served = fromCopy();
  if (served) return served;
  // The answer to an earlier request may have been read before this one began, so only a copy that is good will do.
  const earlier = borrowed.pending(key);
  if (earlier) return earlier.then(() => fromCopy() ?? unlent);
  return borrowed.borrow(key, ask).then(
    ({ record }): Served => ({ kind: 'fetched', record }),
    (error) => unanswered(error) ?? unlent,
  );
}
