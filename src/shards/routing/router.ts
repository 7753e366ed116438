import type { Runtime } from '../../core/tasks.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { Outcome } from '../machine.ts';
import { hashedSpace } from '../range.ts';
import type { Descriptor } from './descriptor.ts';
import { Operation, type OperationContext } from './operation.ts';
import type { Addressed, ShardMethod } from './protocol.ts';
import { type RouteSource, Routes } from './routes.ts';
import { Workload } from './workload.ts';
import { Session, WriteOperation } from './write-operation.ts';

/** Users' keys begin in thousands of ways, which may all lie in one bucket and would overflow its sessions. */
const keyedSessionBits = 0x0303;

/**
 * Takes reads and writes to the leader of their shard. `finish` turns the answer into the caller's result, which
 * saves the hot path a second promise.
 */
export class Router {
  /** One for each pair of leading characters, so that a write stuck on one shard makes few others remember results. */
  private readonly sessions = new Map<number, Session>();

  private constructor(
    readonly context: OperationContext,
    private readonly sessionBits = 0xffff,
  ) {}

  /** For the hashed space. `find` asks the directory about a place. */
  static create(runtime: Runtime, rpc: Rpc, find: (place: string) => Promise<Descriptor[]>): Router {
    const routes = new Routes(runtime.tasks, {
      accepts: ({ space }) => space === hashedSpace,
      ask: find,
    });
    const paused: OperationContext['paused'] = new Set();
    runtime.tasks.signal.addEventListener('abort', () => {
      for (const operation of paused) operation.stop();
    });
    return new Router({ runtime, rpc, routes, paused, count: new Workload() });
  }

  /** The same caller, on other routes. */
  over(source: RouteSource): Router {
    return new Router({ ...this.context, routes: new Routes(this.context.runtime.tasks, source) }, keyedSessionBits);
  }

  /** For questions that many counted calls wait on, which must get through when those have filled the cap. */
  uncounted(): Router {
    return new Router({ ...this.context, count: new Workload() });
  }

  get routes(): Routes {
    return this.context.routes;
  }

  /** Of all its routes together. */
  get isIdle(): boolean {
    return this.context.count.running === 0;
  }

  read<Body extends Addressed, Answer, Result>(
    method: ShardMethod<Body, Answer>,
    body: Body,
    options: WaitOptions | undefined,
    finish: (answer: Answer) => Result,
    /** What to call it, if it also changes something in a way that is harmless to repeat. */
    effect?: string,
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      new Operation(this.context, method, body, options, effect, finish, resolve, reject).start();
    });
  }

  write<Result>(
    place: string,
    command: Uint8Array,
    options: WaitOptions | undefined,
    finish: (outcome: Outcome) => Result,
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      new WriteOperation(this.context, this.sessionOf(place), place, command, options, finish, resolve, reject).start();
    });
  }

  private sessionOf(place: string): Session {
    const key = ((place.charCodeAt(0) << 8) | place.charCodeAt(1)) & this.sessionBits;
    let session = this.sessions.get(key);
    if (!session) {
      session = new Session(this.context.runtime.random);
      this.sessions.set(key, session);
    }
    return session;
  }
}
