import type { Runtime } from '../../core/tasks.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { Outcome } from '../machine.ts';
import { Operation, type OperationContext } from './operation.ts';
import type { Addressed, ShardMethod } from './protocol.ts';
import type { Routes } from './routes.ts';
import { Session, WriteOperation } from './write-operation.ts';

/**
 * Takes reads and writes to the leader of their shard. `finish` turns the answer into the caller's result, which
 * saves the hot path a second promise.
 */
export class Router {
  readonly context: OperationContext;
  /** One for each 256th of the ring, so that a write stuck on one shard makes no other remember its results. */
  private readonly sessions = new Map<number, Session>();

  constructor(
    private readonly runtime: Runtime,
    rpc: Rpc,
    readonly routes: Routes,
  ) {
    this.context = { runtime, rpc, routes, paused: new Set(), running: 0 };
    runtime.tasks.signal.addEventListener('abort', () => {
      for (const operation of this.context.paused) operation.stop();
    });
  }

  get isIdle(): boolean {
    return this.context.running === 0;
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
    const key = (place.charCodeAt(0) << 8) | place.charCodeAt(1);
    let session = this.sessions.get(key);
    if (!session) {
      session = new Session(this.runtime.random);
      this.sessions.set(key, session);
    }
    return session;
  }
}
