import type { Peer } from '../../core/ids.ts';
import type { Clock } from '../../core/ports.ts';
import type { Specialization } from '../../overlays/specialization/specialization.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import type { Leader } from '../../shards/machine.ts';
import { pointOfKey, referNotice } from './protocol.ts';
import { Tally } from './tally.ts';

/** A key is hot with this many reads in a second, if they are also this share of all that the node gets. */
const hotReads = 3;
const hotShare = 0.01;
/** So many reads show which keys are hot, and for the rest of that second only some are looked at. */
const fullSample = 2000;
const sampleEvery = 17;
const firstWidth = 2;

/** A leader's watch for keys that many readers want. It always answers them, and when busy also says who else can. */
export class Crowds {
  private readonly tally = new Tally();
  private skipped = 0;

  constructor(
    private readonly clock: Clock,
    private readonly rpc: Pick<Rpc, 'notify' | 'self'>,
    private readonly overlay: Specialization,
    private readonly referAtLoad: number,
  ) {}

  note(first: number, table: string, place: string, leader: Pick<Leader, 'isWrittenOften'>, reader: Peer): void {
    const { overlay, tally } = this;
    if (overlay.profile.load < this.referAtLoad) return;
    if (tally.total > fullSample && ++this.skipped % sampleEvery !== 0) return;
    const reads = tally.add(place, this.clock.now());
    if (reads < Math.max(hotReads, hotShare * Math.max(tally.total, tally.lastTotal))) return;
    if (reader.id === this.rpc.self.id || leader.isWrittenOften(keyOf(table, place))) return;
    const key = { first, table, place };
    const referrals = overlay.referrals(pointOfKey(key), firstWidth);
    if (referrals.length > 0) this.rpc.notify(reader, referNotice, { ...key, referrals });
  }
}
