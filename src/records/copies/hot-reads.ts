import { abortable } from '../../core/abort.ts';
import { Deadline } from '../../core/deadline.ts';
import type { Runtime } from '../../core/tasks.ts';
import { timeoutOf, type WaitOptions } from '../../core/wait-options.ts';
import { keyOf } from '../../shards/disk/volume.ts';
import type { Addressed } from '../../shards/routing/protocol.ts';
import type { Router } from '../../shards/routing/router.ts';
import { getMethod } from '../protocol.ts';
import { answerFrom, type Borrowed, type Copy } from './borrowed.ts';
import { borrowMethod, type Found, type Lent } from './protocol.ts';
import { type Lead, patienceOf, type Referred } from './referred.ts';
import { Tally } from './tally.ts';
import { Threshold } from './threshold.ts';

/** A caller that reads its own copies in a loop must still let sockets and timers run, or no recall would reach it. */
const hitsBetweenYields = 1024;
/** Decoding this much takes about as long as the rest of a read. */
const bytesPerHit = 256;
/** A loan costs a busy leader more than reads from its specialists do, so it is taken only to spare this many a second. */
const referredReads = 8;

export type LeaderReads = Pick<Router, 'read'>;

/** A table, as its reader has it. */
export interface Shelf {
  readonly name: string;
  /** By the user's key, so that a read of one hashes nothing. */
  readonly copies: Map<string, Copy>;
  placeOf(key: string): string;
}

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
    shelf: Shelf,
    key: string,
    options: WaitOptions | undefined,
    finish: (record: Found) => R,
  ): Promise<R> {
    const { borrowed, referred, runtime } = this;
    const copy = shelf.copies.size > 0 ? shelf.copies.get(key) : undefined;
    const answer = copy && isPlain(options) && this.fromCopy(copy, router, shelf, key, finish);
    if (answer) return answer;
    const place = shelf.placeOf(key);
    const request = { shard: 0, place, table: shelf.name, fence: undefined };
    const mayBeReferred = referred.mayHave(place);
    if (!copy && !mayBeReferred && this.threshold.skipsRead()) return router.read(getMethod, request, options, finish);
    const now = runtime.clock.now();
    const lead = mayBeReferred ? referred.find(keyOf(shelf.name, place), now) : undefined;
    const least = lead ? referredReads : 0;
    const isHot = (copy?.hits ?? 0) > least || this.tally.add(key, now) >= Math.max(least, this.threshold.at(now));
    if (isHot && !borrowed.pending(copy?.key ?? keyOf(shelf.name, place)))
      return this.borrow(router, shelf, key, place, options).then(finish);
    if (lead && isPlain(options)) return this.hold(this.follow(lead, router, request, options).then(finish));
    return router.read(getMethod, request, options, finish);
  }

  /** Nothing if the copy has run out. */
  private fromCopy<R>(
    copy: Copy,
    router: LeaderReads,
    shelf: Shelf,
    key: string,
    finish: (record: Found) => R,
  ): Promise<R> | undefined {
    const { borrowed, runtime } = this;
    const now = runtime.clock.now();
    if (!borrowed.use(copy, now)) return undefined;
    if (borrowed.isDue(copy, now)) this.renew(router, shelf, key);
    this.streak += 1 + (copy.record?.length ?? 0) / bytesPerHit;
    if (this.streak < hitsBetweenYields) return answerFrom(copy, finish);
    return this.nextTurn().then(finish.bind(undefined, copy.record));
  }

  private renew(router: LeaderReads, shelf: Shelf, key: string): void {
    this.runtime.tasks.spawn(() => this.borrow(router, shelf, key, shelf.placeOf(key), undefined));
  }

  private async borrow(
    router: LeaderReads,
    { name, copies }: Shelf,
    key: string,
    place: string,
    options: WaitOptions | undefined,
  ): Promise<Found> {
    const { borrowed } = this;
    const lentKey = copies.get(key)?.key ?? keyOf(name, place);
    const { record, lentMs } = await borrowed.borrow(lentKey, () => askToBorrow(router, name, place, options));
    borrowed.list(lentKey, copies, key);
    if (lentMs === 0) this.tally.forget(key);
    else this.threshold.noteLoan(borrowed.hits, this.runtime.clock.now());
    return record;
  }

  private async follow(
    lead: Lead,
    router: LeaderReads,
    request: Request,
    options: WaitOptions | undefined,
  ): Promise<Found> {
    const deadline = new Deadline(this.runtime, options);
    const found = (await this.comingCopy(request, deadline)) ?? (await this.referred.read(lead, deadline));
    return found ? found.record : router.read(getMethod, request, deadline, (record) => record);
  }

  /** After a write, all that a crowd reads while it borrows again would otherwise land on the busy leader. */
  private async comingCopy({ table, place }: Request, deadline: Deadline): Promise<Copy | undefined> {
    const { borrowed, runtime } = this;
    const key = keyOf(table, place);
    const pending = borrowed.pending(key);
    if (!pending) return undefined;
    await abortable(runtime.tasks.within(patienceOf(deadline), pending), deadline.signal);
    const copy = borrowed.peek(key);
    return copy && borrowed.use(copy, runtime.clock.now()) ? copy : undefined;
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
