import { unanswered, WeftnetError } from '../core/errors.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import { invalid } from '../records/arguments.ts';
import { tableOf } from '../records/keys.ts';
import { placeOf } from '../records/layout.ts';
import { decodeValue, encodeValue } from '../records/values.ts';
import { Operation } from '../shards/routing/operation.ts';
import type { Router } from '../shards/routing/router.ts';
import { type CallRequest, type CallResult, callMethod, cancelMethod, lookupMethod } from './protocol.ts';
import type { OwnerLookup } from './types.ts';

/** Follows the owner only for as long as it is certain that the handler has not run. */
class CallOperation extends Operation<CallRequest, CallResult, unknown> {
  protected override get bytes(): number {
    return this.body.argument?.length ?? 0;
  }

  override stop(): void {
    this.cancel();
    super.stop();
  }

  override reject(error: WeftnetError): void {
    if (error.code === 'OUTCOME_UNKNOWN') this.cancel();
    super.reject(error);
  }

  private cancel(): void {
    const { target, context, body } = this;
    if (target) context.rpc.call(target, cancelMethod, body.number).catch(unanswered);
  }

  protected override retry(isLost: boolean): void {
    if (!this.isInDoubt || this.context.runtime.clock.now() >= this.deadline) return super.retry(isLost);
    const message = "The key's owner was lost before it answered, so the call may or may not have run.";
    this.abandon(new WeftnetError('OUTCOME_UNKNOWN', message));
  }
}

/** The side of ownership that nodes and clients share: finding an owner, and calling it. */
export class Caller {
  private calls = 0;

  constructor(private readonly router: Router) {}

  call(key: string, handler: string, argument: unknown, options: WaitOptions | undefined): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (typeof handler !== 'string') throw invalid("The handler's name", 'a string', handler);
      // A handler's name follows the rules for a store's.
      tableOf(handler);
      const encoded = argument === undefined ? undefined : encodeValue(argument);
      const request = { shard: 0, place: placeOf(key), number: ++this.calls, handler, argument: encoded };
      new CallOperation(this.router.context, callMethod, request, options, 'call', resultOf, resolve, reject).start();
    });
  }

  lookup(key: string, options: WaitOptions | undefined): Promise<OwnerLookup> {
    const self = this.router.context.rpc.self.id;
    return this.router.read(lookupMethod, { shard: 0, place: placeOf(key) }, options, ({ owner, fence }) => ({
      owner: { id: owner.id, address: owner.address },
      local: owner.id === self,
      fence,
    }));
  }
}

function resultOf(result: CallResult): unknown {
  if (result.kind === 'returned') return result.value && decodeValue(result.value);
  const { name, message, code } = result;
  throw new WeftnetError('HANDLER_FAILED', message, { cause: { name, message, code } });
}
