import { invariant, WeftnetError } from '../core/errors.ts';
import type { Runtime, Tasks } from '../core/tasks.ts';
import { Backlog } from './backlog.ts';
import type { Identity } from './hello.ts';
import type { Link } from './link.ts';
import type { Method, Notice } from './messages.ts';

/** `link` is missing when a node calls itself. */
export type Handler<Body, Answer> = (body: Body, from: Identity, link?: Link) => Answer | Promise<Answer>;

export interface Handling {
  readonly message: Notice<unknown> | Method<unknown, unknown>;
  readonly handler: Handler<unknown, unknown>;
}

export const notServing = (): WeftnetError => new WeftnetError('UNAVAILABLE', 'The node is not serving yet.');
export const stoppedEarly = (): WeftnetError =>
  new WeftnetError('OUTCOME_UNKNOWN', 'The node stopped before it could answer.');

/** What a node does with each kind of message. */
export class Handlers {
  private readonly routes: (Handling | undefined)[] = [];
  private readonly tasks: Tasks;
  private readonly backlog: Backlog;

  constructor({ clock, tasks }: Runtime) {
    this.tasks = tasks;
    this.backlog = new Backlog(clock);
  }

  add<Body, Answer>(
    message: Notice<Body> & Partial<Method<Body, Answer>>,
    handler: Handler<Body, Answer>,
    backlog = this.backlog,
  ): void {
    invariant(!this.routes[message.id], `${message.name} has one handler`);
    this.routes[message.id] = {
      message,
      handler: message.mayWait ? this.inTurn(message, handler, backlog) : handler,
    } as Handling;
  }

  private inTurn<Body, Answer>(
    { bytesOf }: Partial<Method<Body, Answer>>,
    handler: Handler<Body, Answer>,
    backlog: Backlog,
  ): Handler<Body, Answer> {
    const { tasks } = this;
    return (body, from, link) => {
      if (backlog.mayRun()) return handler(body, from, link);
      return backlog.add(() => {
        if (tasks.stopped) throw notServing();
        return handler(body, from, link);
      }, bytesOf?.(body));
    };
  }

  find(id: number): Handling | undefined {
    return this.tasks.stopped ? undefined : this.routes[id];
  }

  /** What the caller hears of a handler's failure. A bug or a failed disk also stops this node. */
  report(error: unknown): WeftnetError {
    if (error instanceof WeftnetError && error.code !== 'STORAGE' && error.code !== 'CLOSED') return error;
    this.tasks.fail(error);
    return stoppedEarly();
  }
}
