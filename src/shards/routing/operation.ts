import { onAbort } from '../../core/abort.ts';
import { hasCode, WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Timer } from '../../core/ports.ts';
import { backoffMs, type Runtime } from '../../core/tasks.ts';
import { timeoutOf, type WaitOptions } from '../../core/wait-options.ts';
import type { Waiter } from '../../rpc/pending.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import { type Addressed, type Reply, type ShardMethod, tooManyWrites } from './protocol.ts';
import type { Route, Routes } from './routes.ts';
import type { Workload } from './workload.ts';

/** An attempt waits this long for a link, and then tries another voter, who may know of a new leader. */
const linkPatienceMs = 500;
const maxPauseMs = 100;
const attemptsPerRefresh = 4;
/** With more operations retrying than this, quick retries would only add to an overload. */
const crowd = 256;
const crowdedPauseMs = 1000;
/** Past this, the retries alone would overload the caller. */
const largestCrowd = 16_384;

/** The leader is there, and refused for a reason that may pass. */
const isPassing = (error: unknown): boolean => hasCode(error, 'OVERLOADED', 'NO_HANDLER');
const isAbsent = (error: unknown): boolean => hasCode(error, 'UNAVAILABLE', 'OUTCOME_UNKNOWN');
const isFinal = (error: unknown): boolean => error !== undefined && !isAbsent(error) && !isPassing(error);

export interface OperationContext {
  readonly runtime: Runtime;
  readonly rpc: Rpc;
  readonly routes: Routes;
  /** Operations that are between attempts, which nothing else would end when the node stops. */
  readonly paused: Set<{ stop(): void }>;
  readonly count: Workload;
}

/**
 * One request to a shard, attempted until its leader answers or time runs out. While the first attempt goes well,
 * it costs no timer.
 */
export class Operation<Body extends Addressed, Answer, Result> implements Waiter<Reply<Answer>> {
  readonly deadline: number;
  linkDeadline = 0;
  /** Whether an attempt may have taken effect. Never set for a read. */
  protected isInDoubt = false;
  private readonly startedAt: number;
  private readonly timeoutMs: number;
  private readonly signal: AbortSignal | undefined;
  private route: Route | undefined;
  /** Set while an attempt is under way. */
  protected target: Peer | undefined;
  private failures = 0;
  private lastError: WeftnetError | undefined;
  private expiry: Timer | undefined;
  private unlisten: (() => void) | undefined;
  private isOver = false;

  constructor(
    protected readonly context: OperationContext,
    private readonly method: ShardMethod<Body, Answer>,
    protected body: Body,
    options: WaitOptions | undefined,
    /** What it is called, if it changes anything. */
    private readonly effect: string | undefined,
    private readonly finish: (answer: Answer) => Result,
    private readonly succeed: (result: Result) => void,
    private readonly fail: (error: unknown) => void,
  ) {
    this.timeoutMs = timeoutOf(options);
    const now = context.runtime.clock.now();
    this.startedAt = now;
    this.deadline = now + this.timeoutMs;
    this.linkDeadline = now + linkPatienceMs;
    this.signal = options?.signal;
  }

  /** What it holds in memory for its caller. */
  protected get bytes(): number {
    return 0;
  }

  start(): void {
    const refusal = this.context.count.begin(this.bytes);
    if (refusal) return this.abandon(refusal);
    if (this.signal) {
      if (this.signal.aborted) return this.stop();
      this.unlisten = onAbort(this.signal, () => this.stop());
    }
    this.attempt();
  }

  resolve(reply: Reply<Answer>): void {
    if (this.isOver) return;
    if (reply.kind === 'busy') return this.reject(tooManyWrites());
    const { route, target } = this;
    this.target = undefined;
    if (reply.kind === 'answer') return this.answered(reply.answer);
    const { routes } = this.context;
    routes.passOver(route as Route, target as Peer, this.body.place);
    this.retry(!routes.learn(reply.descriptors));
  }

  reject(error: WeftnetError): void {
    if (this.isOver) return;
    if (isAbsent(error)) this.context.routes.passOver(this.route as Route, this.target as Peer, this.body.place);
    this.target = undefined;
    this.lastError = error;
    // A refusal speaks for this attempt alone, and an earlier one may have taken effect.
    if (isFinal(error)) return this.isInDoubt && error.code !== 'CONFLICT' ? this.stop() : this.abandon(error);
    if (error.code === 'OUTCOME_UNKNOWN' && this.effect) this.isInDoubt = true;
    this.retry(false);
  }

  /** Ends it without an answer: aborted, closed or out of time. */
  stop(): void {
    if (this.isOver) return;
    const { tasks } = this.context.runtime;
    const interruption: unknown = this.signal?.aborted ? this.signal.reason : tasks.signal.reason;
    if (this.isInDoubt || (this.target && this.effect)) {
      const why =
        interruption || isFinal(this.lastError) ? 'was interrupted' : `got no answer within ${this.timeoutMs} ms`;
      const message = `The ${this.effect} ${why}, and may or may not have happened.`;
      this.abandon(new WeftnetError('OUTCOME_UNKNOWN', message, { cause: interruption ?? this.lastError }));
    } else if (interruption || isPassing(this.lastError)) this.abandon(interruption ?? this.lastError);
    else {
      const cause = this.lastError ? ` Last: ${this.lastError.message}` : '';
      const message = `No leader for this key answered within ${this.timeoutMs} ms, so nothing was done.${cause}`;
      this.abandon(new WeftnetError('UNAVAILABLE', `${message} Check the mesh's status.`));
    }
  }

  protected answered(answer: Answer): void {
    this.end();
    this.report(undefined);
    try {
      this.succeed(this.finish(answer));
    } catch (error) {
      this.fail(error);
    }
  }

  protected abandon(error: unknown): void {
    this.end();
    this.report(error);
    this.fail(error);
  }

  private report(error: unknown): void {
    const { count, runtime } = this.context;
    for (const observe of count.observers) observe(this.method.name, runtime.clock.now() - this.startedAt, error);
  }

  protected end(): void {
    this.isOver = true;
    this.context.count.end(this.bytes);
    this.unlisten?.();
    if (this.failures === 0) return;
    this.expiry?.cancel();
    this.context.paused.delete(this);
  }

  protected retry(isLost: boolean): void {
    const { runtime, routes, paused } = this.context;
    const { clock, random, tasks } = runtime;
    if (tasks.stopped || clock.now() >= this.deadline) return this.stop();
    const isCrowded = paused.size > crowd && this.lastError?.code === 'OVERLOADED';
    // If it were taken on this late, it would probably be run after its caller has left.
    const isHopeless = this.deadline - clock.now() < this.timeoutMs / 2 || paused.size > largestCrowd;
    if (isCrowded && isHopeless && !this.isInDoubt) return this.stop();
    const failures = this.failures++;
    if (failures === 0) {
      paused.add(this);
      if (Number.isFinite(this.deadline)) this.expiry = tasks.after(this.deadline - clock.now(), () => this.stop());
    }
    const again = async (): Promise<void> => {
      const isStuck = this.failures % attemptsPerRefresh === 0 && !isPassing(this.lastError);
      // A route that was missing may have come with the answer to another's question.
      if (this.route ? isLost || isStuck : !routes.find(this.body.place)) await routes.refresh(this.body.place);
      this.linkDeadline = clock.now() + linkPatienceMs;
      this.attempt();
    };
    if (isCrowded) tasks.after(backoffMs(random, Number.POSITIVE_INFINITY, crowdedPauseMs), again);
    // The first setback is usually a stale route, which has just been put right.
    else if (failures === 0) tasks.soon(again);
    else tasks.after(backoffMs(random, failures - 1, maxPauseMs), again);
  }

  private attempt(): void {
    if (this.isOver) return;
    const { routes, rpc } = this.context;
    this.route = routes.find(this.body.place);
    if (!this.route) return this.retry(false);
    const { target, descriptor } = this.route;
    this.target = target;
    this.body.shard = descriptor.shard;
    rpc.request(target, this.method, this.body, this);
  }
}
