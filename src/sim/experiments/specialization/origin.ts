import { decode, encode, uint } from '../../../core/codec.ts';
import type { Runtime } from '../../../core/tasks.ts';
import type { Specialization } from '../../../overlays/specialization/specialization.ts';
import type { Crowds } from '../../../records/copies/crowds.ts';
import { borrowMethod, type Found } from '../../../records/copies/protocol.ts';
import { getMethod } from '../../../records/protocol.ts';
import { hashedName } from '../../../records/tables.ts';
import { keyOf } from '../../../shards/disk/volume.ts';
import { Lender, type LendingShard } from '../../../shards/lending/lender.ts';
import { loanOffice } from '../../../shards/lending/office.ts';
import { tickMs } from '../../../shards/raft/leadership.ts';
import { defaultTuning } from '../../../shards/tuning.ts';
import { latencyMs, type Station } from './station.ts';

export const table = 'items';
const unwritten = encode(uint, 0);

export const versionIn = (record: Found): number => decode(uint, record ?? unwritten);

/** A leader that never changes, with the shipped lender in front of a log that takes one round trip to commit. */
export class Origin implements LendingShard {
  isLending = false;
  isSettled = true;
  readonly takesEntries = true;
  readonly time = 0;
  lastIndex = 0;
  appliedIndex = 0;
  private readonly records = new Map<string, Uint8Array>();
  private readonly lender: Lender;

  constructor(
    private readonly runtime: Runtime,
    station: Station,
    overlay: Specialization,
    crowds: Crowds | undefined,
  ) {
    const lender = new Lender(runtime.clock, loanOffice(runtime.tasks, station), this, defaultTuning.lendAfterMs);
    this.lender = lender;
    runtime.tasks.every(tickMs, () => lender.tick());
    station.handle(getMethod, ({ place }, from) => {
      overlay.count();
      crowds?.note(hashedName, table, place, lender, from);
      return this.records.get(place);
    });
    station.handle(borrowMethod, ({ place }, from) => {
      overlay.count();
      return {
        record: this.records.get(place),
        lentMs: lender.lend(keyOf(table, place), from, Number.POSITIVE_INFINITY),
      };
    });
  }

  proposeLending(isLending: boolean): void {
    this.isSettled = false;
    this.append(() => {
      this.isLending = isLending;
      this.isSettled = true;
    });
  }

  write(place: string, acknowledge: (version: number) => void): void {
    const apply = (): void => {
      this.records.set(place, encode(uint, this.appliedIndex));
      acknowledge(this.appliedIndex);
    };
    this.lender.admit({ keys: [keyOf(table, place)], propose: () => this.append(apply), turnAway() {} });
  }

  private append(apply: () => void): void {
    this.lastIndex++;
    this.runtime.tasks.after(2 * latencyMs, () => {
      this.appliedIndex++;
      apply();
    });
  }
}
