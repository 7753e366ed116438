import { Deadline } from '../../core/deadline.ts';
import type { Runtime } from '../../core/tasks.ts';
import { timeoutOf, type WaitOptions } from '../../core/wait-options.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import type { Addressed } from '../../shards/routing/protocol.ts';
import type { Router } from '../../shards/routing/router.ts';
import { getMethod } from '../protocol.ts';
import type { Borrowed } from './borrowed.ts';
import { borrowMethod, type Found, type Lent } from './protocol.ts';
import type { Lead, Referred } from './referred.ts';
import { Tally } from './tally.ts';
import { Threshold } from './threshold.ts';

/** A caller that reads its own copies in a loop must still let sockets and timers run, or no recall would reach it. */
const hitsBetweenYields = 1024;
/** Decoding this much takes about as long as the rest of a read. */
const bytesPerHit = 256;

export type LeaderReads = Pick<Router, 'read'>;

type Request = Addressed & { table: string; fence: undefined };

export function askToBorrow(router: LeaderReads, table: string, place: string, options?: WaitOptions): Promise<Lent> {
  return router.read(borrowMethod, { shard: 0, place, table }, options, (lent) => lent);
}

/** Decides where each unfenced read goes: to this process's own copy, to a specialist, or to the leader. */
export class HotReads {
  private readonly tally = new Tally();
  private readonly threshold = new Threshold();
  private streak = 0;
  private turn: Promise<void> | undefined;

  constructor(
    private readonly runtime: Runtime,
    readonly borrowed: Borrowed,
    readonly referred: Referred,
    /** Has `close` wait for a read that the router does not know of. */
    private readonly hold: <T>(read: Promise<T>) => Promise<T>,
  ) {}

  get<R>(
    router: LeaderReads,
    table: string,
    place: string,
    options: WaitOptions | undefined,
    finish: (record: Found) => R,
  ): Promise<R> {
    const { borrowed } = this;
    const now = this.runtime.clock.now();
    const key = keyOf(table, place);
    const copy = borrowed.size > 0 ? borrowed.peek(key) : undefined;
    const request = { shard: 0, place, table, fence: undefined };
    if (copy && isPlain(options) && borrowed.use(copy, now)) {
      if (borrowed.isDue(key, copy, now)) this.renew(key, router, request);
      this.streak += 1 + (copy.record?.length ?? 0) / bytesPerHit;
      if (this.streak < hitsBetweenYields) return Promise.resolve(finish(copy.record));
      return this.nextTurn().then(finish.bind(undefined, copy.record));
    }
    const isHot = (copy !== undefined && copy.hits > 0) || this.tally.add(place, now) >= this.threshold.at(now);
    if (isHot && !borrowed.pending(key)) return this.borrow(key, router, request, options).then(finish);
    const lead = this.referred.find(key, now);
    if (lead && isPlain(options)) return this.hold(this.follow(lead, router, request, options).then(finish));
    return router.read(getMethod, request, options, finish);
  }

  private renew(key: string, router: LeaderReads, request: Request): void {
    this.runtime.tasks.spawn(() => this.borrow(key, router, request, undefined));
  }

  private async borrow(
    key: string,
    router: LeaderReads,
    { table, place }: Request,
    options: WaitOptions | undefined,
  ): Promise<Found> {
    const { record, lentMs } = await this.borrowed.borrow(key, () => askToBorrow(router, table, place, options));
    if (lentMs === 0) this.tally.forget(place);
    else this.threshold.noteLoan(this.borrowed.hits, this.runtime.clock.now());
    return record;
  }

  private async follow(
    lead: Lead,
    router: LeaderReads,
    request: Request,
    options: WaitOptions | undefined,
  ): Promise<Found> {
    const deadline = new Deadline(this.runtime, options);
    const found = await this.referred.read(lead, deadline);
    return found ? found.record : router.read(getMethod, request, deadline, (record) => record);
  }

  private nextTurn(): Promise<void> {
    this.turn ??= new Promise((resolve) =>
      this.runtime.clock.soon(() => {
        this.streak = 0;
        this.turn = undefined;
        resolve();
      }),
    );
    return this.turn;
  }
}

/** Bad options, and a signal that has aborted, fail a read whether or not there is a copy. */
function isPlain(options: WaitOptions | undefined): boolean {
  return options === undefined || (timeoutOf(options) > 0 && !options.signal?.aborted);
}
