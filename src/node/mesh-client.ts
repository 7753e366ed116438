import { Deadline } from '../core/deadline.ts';
import { messageOf, unanswered, WeftnetError } from '../core/errors.ts';
import { hashKey, type Peer, positionOf } from '../core/ids.ts';
import type { Runtime } from '../core/tasks.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { StoredFile } from '../files/catalog.ts';
import type { FileClient } from '../files/file-client.ts';
import type { Files } from '../files/types.ts';
import { findSuccessorVia } from '../overlays/chord/remote.ts';
import { Contacts } from '../overlays/specialization/contacts.ts';
import type { Specialization } from '../overlays/specialization/specialization.ts';
import type { Tapestry } from '../overlays/tapestry/tapestry.ts';
import { Caller } from '../ownership/caller.ts';
import type { OwnerLookup } from '../ownership/types.ts';
import { Catalogue } from '../records/catalogue.ts';
import { Borrowed } from '../records/copies/borrowed.ts';
import { HotReads } from '../records/copies/hot-reads.ts';
import { Referred } from '../records/copies/referred.ts';
import { keyBytes } from '../records/keys.ts';
import { Names } from '../records/names.ts';
import type { Access } from '../records/table.ts';
import { Topics } from '../records/topics.ts';
import type { OrderedCollection, Store, Stream } from '../records/types.ts';
import type { Rpc } from '../rpc/rpc.ts';
import { BucketFinder } from '../shards/buckets/finder.ts';
import type { Descriptor } from '../shards/routing/descriptor.ts';
import { findMethod } from '../shards/routing/protocol.ts';
import { Router } from '../shards/routing/router.ts';
import { takeCensus } from './census.ts';
import { type FileAccess, filesOf } from './files.ts';
import type { Lifetime } from './lifetime.ts';
import { objectsOf } from './objects.ts';
import type { Member, MeshStatus, Objects, WeftnetClient } from './types.ts';

/** Puts a question to some member of the mesh: a node asks itself. */
export type Gateway = <T>(ask: (member: Peer) => Promise<T>) => Promise<T>;

/** How long `close` waits for running calls before it cuts them off. */
const graceMs = 3000;

/** The data API, which nodes and clients share. */
export class MeshClient implements WeftnetClient {
  readonly router: Router;
  readonly runtime: Runtime;
  readonly hotReads: HotReads;
  readonly ring: WeftnetClient['ring'] = {
    successor: async (key, options) => {
      keyBytes(key);
      const position = positionOf(hashKey(key));
      const { member, hops } = await this.ask(options, (via) => findSuccessorVia(this.rpc, via, position));
      return { member: { id: member.id, address: member.address }, hops };
    },
  };
  readonly objects: Objects;
  readonly files: Files;
  readonly fileAccess: FileAccess;
  private closing: Promise<void> | undefined;
  private asking = 0;
  private readonly watchesEnd = new AbortController();
  readonly finder: BucketFinder;
  readonly catalogue: Catalogue;
  private readonly caller: Caller;
  private readonly topics: Topics;

  constructor(
    protected readonly lifetime: Lifetime,
    readonly rpc: Rpc,
    private readonly gateway: Gateway,
    openFiles: (access: FileAccess) => FileClient | Promise<FileClient>,
    tapestry?: Tapestry,
    overlay?: Specialization,
  ) {
    this.runtime = lifetime.runtime;
    const askDirectory = (place: string): Promise<Descriptor[]> =>
      gateway((member) => rpc.call(member, findMethod, place));
    this.router = Router.create(this.runtime, rpc, askDirectory);
    this.finder = new BucketFinder(this.router, askDirectory);
    const hold: Access['hold'] = (call) => this.hold(call);
    const contacts = overlay?.contacts ?? new Contacts(this.runtime.clock);
    const referred = new Referred(this.runtime, rpc, contacts, (best) => overlay?.tables.consider(best));
    this.hotReads = new HotReads(this.runtime, new Borrowed(this.runtime, rpc), referred, hold);
    const access: Access = {
      runtime: this.runtime,
      router: this.router,
      names: new Names(this.router),
      hotReads: this.hotReads,
      finder: this.finder,
      gate: this.gate,
      hold,
      closing: this.watchesEnd.signal,
      cursors: 0,
    };
    this.catalogue = new Catalogue(access);
    this.caller = new Caller(this.router);
    this.topics = new Topics(access);
    this.objects = objectsOf(rpc, (options, question) => this.ask(options, question), tapestry);
    // A file operation that began before `close` still needs its records.
    const store = new Catalogue({ ...access, gate: async (call) => call() }).system<StoredFile>('files');
    this.fileAccess = { runtime: this.runtime, rpc, gateway, store };
    this.files = filesOf(
      () => openFiles(this.fileAccess),
      (call) => this.running(call),
    );
  }

  store<T = unknown>(name: string): Store<T> {
    return this.catalogue.hashed(name);
  }

  ordered<T = unknown>(name: string): OrderedCollection<T> {
    return this.catalogue.ordered(name);
  }

  kindOf(name: string, options?: WaitOptions): Promise<'hashed' | 'ordered' | undefined> {
    return this.gate(() => this.catalogue.kindOf(name, options));
  }

  call(key: string, handler: string, argument?: unknown, options?: WaitOptions): Promise<unknown> {
    return this.gate(() => this.caller.call(key, handler, argument, options));
  }

  lookup(key: string, options?: WaitOptions): Promise<OwnerLookup> {
    return this.gate(() => this.caller.lookup(key, options));
  }

  broadcast(topic: string, value: unknown, options?: WaitOptions): Promise<void> {
    return this.gate(() => this.topics.broadcast(topic, value, options));
  }

  subscribe<T = unknown>(topic: string, options?: WaitOptions): Promise<Stream<T>> {
    return this.gate(() => this.topics.subscribe<T>(topic, options));
  }

  async members(options?: WaitOptions): Promise<Member[]> {
    return (await this.status(options)).members.map(({ id, address, zone, state, specialization }) => ({
      id,
      address,
      zone,
      state,
      specialization,
    }));
  }

  status(options?: WaitOptions): Promise<MeshStatus> {
    return this.ask(options, (member) => takeCensus(this.runtime.tasks, this.rpc, member));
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
    this.watchesEnd.abort();
    // The first pause lets a call that is between two of its steps take the next.
    await tasks.sleep(0);
    await tasks.retry(() => (this.router.isIdle && this.asking === 0) || clock.now() > until || undefined, 10);
  }

  /** Whether it still takes calls, which its own handlers and jobs may need in order to finish. */
  protected get isFinishing(): boolean {
    return false;
  }

  protected readonly gate: Access['gate'] = (call) => {
    try {
      if (this.runtime.tasks.stopped) throw this.runtime.tasks.signal.reason;
      if (this.closing && !this.isFinishing)
        throw new WeftnetError('CLOSED', 'This Weftnet node or client is closing.');
      return call();
    } catch (error) {
      return Promise.reject(error);
    }
  };

  /** Has `close` wait for a call. */
  private hold<T>(call: Promise<T>): Promise<T> {
    this.asking++;
    return call.finally(() => this.asking--);
  }

  private running<T>(call: () => Promise<T>): Promise<T> {
    return this.gate(() => this.hold(call()));
  }

  /** Repeats a question until a member answers it. */
  private ask<T>(options: WaitOptions | undefined, question: (member: Peer) => Promise<T | undefined>): Promise<T> {
    return this.running(async () => {
      const deadline = new Deadline(this.runtime, options);
      let isOver = false;
      let last = '';
      const failed = (error: unknown): undefined => {
        last = ` ${messageOf(error)}`;
        return unanswered(error);
      };
      const attempt = (): Promise<T | null | undefined> | null =>
        isOver ? null : this.gateway(question).catch(failed);
      try {
        const late = (): string => `no member of the mesh answered.${last} Check the network`;
        return (await deadline.wait(this.runtime.tasks.retry(attempt), late)) as T;
      } finally {
        isOver = true;
      }
    });
  }
}
