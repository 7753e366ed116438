import { WeftnetError } from '../../core/errors.ts';
import { newToken } from '../../core/ids.ts';
import type { Random } from '../../core/ports.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import type { Outcome } from '../machine.ts';
import { Operation, type OperationContext } from './operation.ts';
import { badStamp, type WriteRequest, writeMethod } from './protocol.ts';

/** A caller's side of one deduplication session. */
export class Session {
  readonly id: number;
  /** The lowest sequence that has not ended. */
  floor = 0;
  /** What a shard said its time was, less this side's wall clock. */
  clockOffset = 0;
  private next = 0;
  private readonly endedEarly = new Set<number>();

  constructor(random: Random) {
    this.id = newToken(random);
  }

  begin(): number {
    return this.next++;
  }

  end(sequence: number): void {
    if (sequence !== this.floor) this.endedEarly.add(sequence);
    else
      do this.floor++;
      while (this.endedEarly.size > 0 && this.endedEarly.delete(this.floor));
  }
}

/** A write, which carries the same ticket in every attempt so that it is applied at most once. */
export class WriteOperation<Result> extends Operation<WriteRequest, Outcome, Result> {
  constructor(
    context: OperationContext,
    private readonly session: Session,
    place: string,
    command: Uint8Array,
    options: WaitOptions | undefined,
    finish: (outcome: Outcome) => Result,
    succeed: (result: Result) => void,
    fail: (error: unknown) => void,
  ) {
    const stamp = Math.max(1, context.runtime.clock.wall() + session.clockOffset);
    const body = { shard: 0, place, session: session.id, sequence: 0, floor: session.floor, stamp, command };
    super(context, writeMethod, body, options, 'write', finish, succeed, fail);
    body.sequence = session.begin();
  }

  protected override get bytes(): number {
    return this.body.command.length;
  }

  protected override answered(outcome: Outcome): void {
    if (outcome.code !== badStamp) return super.answered(outcome);
    this.session.clockOffset = outcome.value - this.context.runtime.clock.wall();
    if (this.isInDoubt) {
      const message = 'The write may have happened, too long ago for its shard to tell. Read the key to find out.';
      return this.abandon(new WeftnetError('OUTCOME_UNKNOWN', message));
    }
    // No attempt has taken effect or still can, so the write may start over as a new one.
    this.body = { ...this.body, stamp: outcome.value };
    this.retry(false);
  }

  protected override end(): void {
    super.end();
    this.session.end(this.body.sequence);
  }
}
