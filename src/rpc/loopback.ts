import type { WeftnetError } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';
import { type Handlers, notServing } from './handlers.ts';
import type { Identity } from './hello.ts';
import type { Method } from './messages.ts';
import { Pending, type Waiter } from './pending.ts';
import type { Sweeper, Swept } from './sweeper.ts';

/** A caller that awaits answers from its own node in a loop must still let sockets and timers run. */
const callsBetweenYields = 256;

/** A node's requests to itself, which skip encoding and the network. */
export class Loopback implements Swept {
  private readonly pending = new Pending<{ waiter: Waiter<unknown> }>();
  private streak = 0;

  constructor(
    private readonly clock: Clock,
    private readonly handlers: Handlers,
    private readonly sweeper: Sweeper,
  ) {}

  request<Body, Answer>(self: Identity, method: Method<Body, Answer>, body: Body, waiter: Waiter<Answer>): void {
    const route = this.handlers.find(method.id);
    if (!route) return waiter.reject(notServing());
    let answer: unknown;
    try {
      answer = route.handler(body, self);
    } catch (error) {
      return waiter.reject(this.handlers.report(error));
    }
    if (!(answer instanceof Promise) && ++this.streak < callsBetweenYields) return waiter.resolve(answer as Answer);
    const number = this.pending.add({ waiter });
    this.sweeper.add(this);
    const settle = (value: unknown): void => this.pending.take(number)?.waiter.resolve(value);
    if (answer instanceof Promise) {
      answer.then(settle, (error: unknown) => {
        const reported = this.handlers.report(error);
        this.pending.take(number)?.waiter.reject(reported);
      });
    } else {
      this.clock.soon(() => {
        this.streak = 0;
        settle(answer);
      });
    }
  }

  sweep(now: number): boolean {
    this.pending.expire(now, 'OUTCOME_UNKNOWN', 'This node');
    return this.pending.size > 0;
  }

  close(error: WeftnetError): void {
    for (const { waiter } of this.pending.takeAll()) waiter.reject(error);
  }
}
