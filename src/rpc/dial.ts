import type { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Link } from './link.ts';
import type { Method, Notice } from './messages.ts';
import { Pending, tooMuchWaiting, type Waiter } from './pending.ts';
import type { Swept } from './sweeper.ts';

/** Notices may be lost anyway, so few are worth keeping for a peer that may be dead. */
const maxWaitingNotices = 1024;

/** What waits for a link to a peer. None of it has been sent, so a failure here is `UNAVAILABLE`. */
export class Dial implements Swept {
  private readonly requests = new Pending<{ send: (link: Link) => void; waiter: Waiter<never> }>();
  private readonly notices: ((link: Link) => void)[] = [];
  /** Once set, it answers for the peer until the next attempt is due. */
  private failure: WeftnetError | undefined;

  constructor(readonly address: string) {}

  request<Body, Answer>(method: Method<Body, Answer>, body: Body, waiter: Waiter<Answer>): void {
    if (this.failure) waiter.reject(this.failure);
    else if (this.requests.size >= limits.maxPendingRequests) waiter.reject(tooMuchWaiting(this.address));
    else this.requests.add({ send: (link) => link.request(method, body, waiter), waiter });
  }

  notify<Body>(notice: Notice<Body>, body: Body): boolean {
    if (this.failure || this.notices.length >= maxWaitingNotices) return false;
    this.notices.push((link) => link.notify(notice, body));
    return true;
  }

  succeed(link: Link): void {
    for (const send of this.notices.splice(0)) send(link);
    for (const { send } of this.requests.takeAll()) send(link);
  }

  fail(error: WeftnetError): void {
    this.failure = error;
    this.notices.length = 0;
    for (const { waiter } of this.requests.takeAll()) waiter.reject(error);
  }

  sweep(now: number): boolean {
    this.requests.expire(now, 'UNAVAILABLE', this.address);
    return this.requests.size > 0;
  }
}
