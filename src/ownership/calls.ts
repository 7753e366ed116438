import { messageOf, WeftnetError } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';
import { keyAt } from '../records/layout.ts';
import { decodeValue, encodeValue } from '../records/values.ts';
import type { Identity } from '../rpc/hello.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { ShardHost } from '../shards/host.ts';
import { contains } from '../shards/range.ts';
import type { Replica } from '../shards/replica.ts';
import type { Reply } from '../shards/routing/protocol.ts';
import type { ShardService } from '../shards/service.ts';
import { type CallRequest, type CallResult, callMethod, cancelMethod } from './protocol.ts';
import type { Tenure, Tenures } from './tenures.ts';
import type { Tenancy } from './types.ts';
import { Withdrawn } from './withdrawn.ts';

/** A planned hand-over waits this long for the shard's running calls, and takes no new ones meanwhile. */
const finishWithinMs = 1500;
/** A hand-over that is not asked for again within this time has been called off. */
const calledOffMs = 600;
const maxMessageChars = 16_384;

/** What a handler gets. Its signals are made on first use, since most handlers need neither. */
class Invocation implements Tenancy {
  readonly fence: number;
  #tenure: Tenure;
  #controller: AbortController | undefined;

  constructor(
    readonly key: string,
    readonly node: unknown,
    tenure: Tenure,
  ) {
    this.fence = tenure.fence;
    this.#tenure = tenure;
  }

  get lost(): AbortSignal {
    return this.#tenure.lost;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  static cancel(invocation: Invocation, why: string): void {
    invocation.#controller ??= new AbortController();
    if (!invocation.#controller.signal.aborted) invocation.#controller.abort(new WeftnetError('CLOSED', why));
  }
}

/** Runs the calls that reach this node for keys that it owns. */
export class Calls {
  /** By the caller's life and not its id, since a restarted node counts its calls from the start again. */
  private readonly running = new Map<string, { caller: Identity; calls: Map<number, Invocation> }>();
  private readonly withdrawn: Withdrawn;
  private readonly counts = new Map<Replica, number>();
  private readonly leaving = new WeakMap<Replica, { since: number; askedAt: number }>();
  /** Set once the node is closing: the calls from before then that have not ended. */
  private finishing: Set<Invocation> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly rpc: Rpc,
    private readonly host: Pick<ShardHost, 'find' | 'onTick' | 'mayHandOver'>,
    private readonly service: ShardService,
    private readonly tenures: Tenures,
    private readonly handlers: Readonly<Record<string, unknown>>,
    private readonly node: unknown,
  ) {
    this.withdrawn = new Withdrawn(clock);
    host.onTick(() => this.withdrawn.sweep());
    rpc.handle(callMethod, (request, from) => this.serve(request, from));
    rpc.handle(cancelMethod, (number, from) => {
      const invocation = this.running.get(from.life)?.calls.get(number);
      if (invocation) Invocation.cancel(invocation, 'The caller has stopped waiting.');
      else this.withdrawn.add(from, number);
      return undefined;
    });
    host.onTick(() => this.cancel('The caller has gone.', (caller) => rpc.lifeOf(caller) !== caller.life));
    host.mayHandOver = (replica) => this.mayHandOver(replica);
  }

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  close(): void {
    this.finishing = new Set([...this.running.values()].flatMap(({ calls }) => [...calls.values()]));
  }

  cancel(why: string, isGone: (caller: Identity) => boolean = () => true): void {
    for (const { caller, calls } of this.running.values()) {
      if (isGone(caller)) for (const invocation of calls.values()) Invocation.cancel(invocation, why);
    }
  }

  private serve(request: CallRequest, from: Identity): Reply<CallResult> | Promise<Reply<CallResult>> {
    if (this.withdrawn.has(from, request.number)) return this.service.redirect(request);
    const replica = this.host.find(request.shard);
    const tenure = replica && this.isOpenTo(from) && !this.isLeaving(replica) ? this.tenures.of(replica) : undefined;
    if (!replica || !tenure?.leadership.takesEntries || !contains(tenure, request.place))
      return this.service.redirect(request);
    const handler = Object.hasOwn(this.handlers, request.handler) ? this.handlers[request.handler] : undefined;
    if (typeof handler !== 'function') {
      const message = `The key's owner, ${this.rpc.self.address}, has no handler "${request.handler}", so nothing ran.`;
      throw new WeftnetError('NO_HANDLER', `${message} Give it to createNode on every node.`);
    }
    tenure.isKnown = true;
    const invocation = new Invocation(keyAt(request.place), this.node, tenure);
    try {
      const result = handler.call(this.handlers, invocation, request.argument && decodeValue(request.argument));
      if (typeof result?.then !== 'function') return returned(result);
      const end = this.begin(replica, from, request.number, invocation);
      return Promise.resolve(result).then(returned).catch(threw).finally(end);
    } catch (error) {
      return threw(error);
    }
  }

  /** Gives the function that notes the call's end. */
  private begin(replica: Replica, caller: Identity, number: number, invocation: Invocation): () => void {
    const { running, counts } = this;
    const entry = running.get(caller.life) ?? { caller, calls: new Map() };
    running.set(caller.life, entry);
    entry.calls.set(number, invocation);
    counts.set(replica, (counts.get(replica) ?? 0) + 1);
    return () => {
      if (entry.calls.delete(number) && entry.calls.size === 0) running.delete(caller.life);
      this.finishing?.delete(invocation);
      const left = (counts.get(replica) as number) - 1;
      if (left > 0) counts.set(replica, left);
      else counts.delete(replica);
    };
  }

  /** A handler that is finishing may call another key, for which there may be no other owner. */
  private isOpenTo(caller: Identity): boolean {
    return !this.finishing || (this.finishing.size > 0 && caller.id === this.rpc.self.id);
  }

  private isLeaving(replica: Replica): boolean {
    const leaving = this.leaving.get(replica);
    return leaving !== undefined && this.clock.now() - leaving.askedAt < calledOffMs;
  }

  private mayHandOver(replica: Replica): boolean {
    const now = this.clock.now();
    const known = this.leaving.get(replica);
    const since = known && now - known.askedAt < calledOffMs ? known.since : now;
    const mayGo = !this.counts.has(replica) || now - since >= finishWithinMs;
    if (mayGo) this.leaving.delete(replica);
    else this.leaving.set(replica, { since, askedAt: now });
    return mayGo;
  }
}

function returned(result: unknown): Reply<CallResult> {
  return {
    kind: 'answer',
    answer: { kind: 'returned', value: result === undefined ? undefined : encodeValue(result) },
  };
}

function threw(error: unknown): Reply<CallResult> {
  const text = (read: () => unknown): string | undefined => {
    try {
      const value = read();
      return value === undefined ? undefined : String(value).slice(0, maxMessageChars);
    } catch {
      return undefined;
    }
  };
  const thrown = error as { name?: unknown; message?: unknown; code?: unknown };
  const message = text(() => thrown?.message ?? messageOf(error)) ?? 'The handler failed.';
  return {
    kind: 'answer',
    answer: { kind: 'threw', name: text(() => thrown.name) ?? 'Error', message, code: text(() => thrown.code) },
  };
}
