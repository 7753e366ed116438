import type { Operation } from '../../src/sim/check/history.ts';
import { Records } from '../../src/sim/faults/workloads/records.ts';
import type { Caller, WorkloadContext } from '../../src/sim/faults/workloads/workload.ts';

const name = 'archive';
const keyCount = 500;
/** Large enough that the nodes write far more than they keep, so a disk that is not cleaned shows. */
const valueBytes = 8000;

/** Records that are never tidied away, and of which some go unwritten for many rounds. */
export class Archive extends Records {
  constructor(
    context: WorkloadContext,
    /** Stands for all that earlier rounds did. It is replaced as this one ends. */
    private readonly carried: Operation[],
  ) {
    super({ ...context, valueBytes }, name);
    context.history.operations.push(...carried);
    // No value may repeat one of an earlier round.
    this.values = Math.floor(context.history.now());
  }

  override step(caller: Caller): Promise<void> {
    const { dice } = this.context;
    return this.put(caller, `key/${dice.scale(1, keyCount)}`, undefined, { timeoutMs: dice.scale(200, 10_000) });
  }

  override finish(caller: Caller): Promise<void> {
    return this.scan(caller, '', {});
  }

  override async tidy(): Promise<void> {
    const scan = this.context.history.of(name, 'scan').at(-1);
    const asPut = ({ key, value, version }) => ({ ...scan, operation: 'put', key, value, result: { version } });
    this.carried.splice(0, this.carried.length, ...scan.result.map(asPut));
  }
}
