import { abortable } from '../core/abort.ts';
import { unanswered, WeftnetError } from '../core/errors.ts';
import { hashKey, type Peer, positionOf } from '../core/ids.ts';
import type { Runtime } from '../core/tasks.ts';
import { timeoutOf, type WaitOptions } from '../core/wait-options.ts';
import { findSuccessorVia } from '../overlays/chord/remote.ts';
import { keyBytes } from '../records/keys.ts';
import { type Gate, HashedStore } from '../records/store.ts';
import type { Store } from '../records/types.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { findMethod } from '../shards/routing/protocol.ts';
import { Router } from '../shards/routing/router.ts';
import { Routes } from '../shards/routing/routes.ts';
import { takeCensus } from './census.ts';
import type { Lifetime } from './lifetime.ts';
import type { Member, MeshStatus, WeftnetClient } from './types.ts';

/** Puts a question to some member of the mesh: a node asks itself. */
export type Gateway = <T>(ask: (member: Peer) => Promise<T>) => Promise<T>;

/** How long `close` waits for running calls before it cuts them off. */
const graceMs = 3000;

/** The data API, which nodes and clients share. */
export class MeshClient implements WeftnetClient {
  readonly router: Router;
  readonly runtime: Runtime;
  readonly ring: WeftnetClient['ring'] = {
    successor: async (key, options) => {
      keyBytes(key);
      const position = positionOf(hashKey(key));
      const { member, hops } = await this.ask(options, (via) => findSuccessorVia(this.rpc, via, position));
      return { member: { id: member.id, address: member.address }, hops };
    },
  };
  private closing: Promise<void> | undefined;
  private asking = 0;

  constructor(
    protected readonly lifetime: Lifetime,
    readonly rpc: Rpc,
    private readonly gateway: Gateway,
  ) {
    this.runtime = lifetime.runtime;
    const routes = new Routes((place) => gateway((member) => rpc.call(member, findMethod, place)));
    this.router = new Router(this.runtime, rpc, routes);
  }

  store<T = unknown>(name: string): Store<T> {
    return new HashedStore<T>(name, this.router, this.gate);
  }

  async members(options?: WaitOptions): Promise<Member[]> {
    return (await this.status(options)).members.map(({ id, address, zone, state }) => ({ id, address, zone, state }));
  }

  status(options?: WaitOptions): Promise<MeshStatus> {
    return this.ask(options, (member) => takeCensus(this.rpc, member));
  }

  close(): Promise<void> {
    this.closing ??= this.windDown()
      .catch((error) => this.runtime.tasks.stopped || this.runtime.tasks.fail(error))
      .then(() => this.lifetime.end())
      .then(() => undefined);
    return this.closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected async windDown(): Promise<void> {
    const { clock, tasks } = this.runtime;
    const until = clock.now() + graceMs;
    // The first pause lets a call that is between two of its steps take the next.
    await tasks.sleep(0);
    await tasks.retry(() => (this.router.isIdle && this.asking === 0) || clock.now() > until || undefined, 10);
  }

  protected readonly gate: Gate = (call) => {
    try {
      if (this.runtime.tasks.stopped) throw this.runtime.tasks.signal.reason;
      if (this.closing) throw new WeftnetError('CLOSED', 'This Weftnet node or client is closing.');
      return call();
    } catch (error) {
      return Promise.reject(error);
    }
  };

  /** Repeats a question until a member answers it. */
  private ask<T>(options: WaitOptions | undefined, question: (member: Peer) => Promise<T>): Promise<T> {
    return this.gate(async () => {
      const { tasks } = this.runtime;
      const timeoutMs = timeoutOf(options);
      const late = new AbortController();
      const message = `No member of the mesh answered within ${timeoutMs} ms. Check the seeds and the network.`;
      const timer = tasks.after(timeoutMs, () => late.abort(new WeftnetError('UNAVAILABLE', message)));
      const attempt = (): Promise<T | undefined> => {
        late.signal.throwIfAborted();
        return this.gateway(question).catch(unanswered);
      };
      this.asking++;
      try {
        return await abortable(abortable(abortable(tasks.retry(attempt), late.signal), tasks.signal), options?.signal);
      } finally {
        this.asking--;
        timer.cancel();
        late.abort();
      }
    });
  }
}
