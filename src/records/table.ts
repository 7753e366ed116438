import { decode, encode } from '../core/codec.ts';
import { Deadline } from '../core/deadline.ts';
import { WeftnetError } from '../core/errors.ts';
import type { Runtime } from '../core/tasks.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { BucketFinder } from '../shards/buckets/finder.ts';
import type { Outcome } from '../shards/machine.ts';
import { justBelow, type Range } from '../shards/range.ts';
import type { Addressed, ShardMethod } from '../shards/routing/protocol.ts';
import type { Router } from '../shards/routing/router.ts';
import type { Copy } from './copies/borrowed.ts';
import type { HotReads, Shelf } from './copies/hot-reads.ts';
import { hashed, type Layout } from './layout.ts';
import type { Names } from './names.ts';
import {
  absent,
  type Command,
  command,
  getMethod,
  OutcomeCode,
  type PackedPage,
  pageRecords,
  type ScanPage,
  type ScanSettings,
  scanMethod,
} from './protocol.ts';
import { hashedName } from './tables.ts';

/** What the data API needs from its node or client. */
export interface Access {
  readonly runtime: Runtime;
  /** For the hashed space. */
  readonly router: Router;
  readonly names: Names;
  readonly hotReads: HotReads;
  readonly finder: BucketFinder;
  /** Runs a call unless the node is closing, and turns what it throws into a rejection. */
  readonly gate: <T>(call: () => Promise<T>) => Promise<T>;
  /** Has `close` wait for a call that runs the user's code between its requests. */
  readonly hold: <T>(call: Promise<T>) => Promise<T>;
  /** Aborts as the node closes, which ends watches. */
  readonly closing: AbortSignal;
  /** Ranges that this node's watches follow. Each keeps one request waiting. */
  cursors: number;
}

/** One table's requests, in terms of encoded values. The first of them checks the kind of its name. */
export class Table implements Shelf {
  readonly copies = new Map<string, Copy>();
  private router: Router | undefined;

  constructor(
    readonly name: string,
    readonly access: Access,
    readonly layout: Layout = hashed,
    /** As the user wrote it. Weftnet's own tables have none. */
    private readonly givenName?: string,
  ) {
    if (givenName === undefined) this.router = access.router;
  }

  placeOf(key: string): string {
    return this.layout.placeOf(key);
  }

  write<R>(
    place: string,
    write: Command | Uint8Array,
    options: WaitOptions | undefined,
    finish: (outcome: Outcome) => R,
  ): Promise<R> {
    const encoded = write instanceof Uint8Array ? write : encode(command, write);
    if (this.router) return this.router.write(place, encoded, options, finish);
    const ifUnused = write instanceof Uint8Array ? undefined : outcomeIfUnused(write);
    return this.opened(
      !ifUnused,
      options,
      (router, rest) => router?.write(place, encoded, rest, finish) ?? finish(ifUnused as Outcome),
      encoded.length,
    );
  }

  get<R>(
    key: string,
    fence: number | undefined,
    options: WaitOptions | undefined,
    finish: (record?: Uint8Array) => R,
  ): Promise<R> {
    if (this.router && fence === undefined) return this.access.hotReads.get(this.router, this, key, options, finish);
    const request = { shard: 0, place: this.placeOf(key), table: this.name, fence };
    const effect = fence === undefined ? undefined : 'fenced read';
    if (this.router) return this.router.read(getMethod, request, options, finish, effect);
    return this.opened(
      fence !== undefined,
      options,
      (router, rest) => router?.read(getMethod, request, rest, finish, effect) ?? finish(),
    );
  }

  page({ start, end }: Range, settings: ScanSettings, options: WaitOptions | undefined): Promise<ScanPage> {
    const request = {
      ...settings,
      shard: 0,
      place: settings.reverse ? justBelow(end) : start,
      table: this.name,
      start,
      end,
    };
    const read = (router: Router | undefined, rest: WaitOptions | undefined): Promise<ScanPage> | ScanPage =>
      router?.read(scanMethod, request, rest, unpack) ?? { records: [], next: settings.reverse ? start : end };
    return this.router ? (read(this.router, options) as Promise<ScanPage>) : this.opened(false, options, read);
  }

  /** False while the name is unused, or has not been asked about. */
  get hasKind(): boolean {
    return this.router !== undefined;
  }

  /** After `prepare`, or a write. An unused hashed name already has its shards. */
  get askedRouter(): Router {
    return this.router ?? this.access.router;
  }

  ask<Body extends Addressed, Answer>(
    method: ShardMethod<Body, Answer>,
    body: Body,
    options: WaitOptions | undefined,
  ): Promise<Answer> {
    return this.askedRouter.read(method, body, options, (answer) => answer);
  }

  /** Checks the name's kind. An ordered collection is made if need be, since it has no shard to ask until then. */
  async prepare(options: WaitOptions | undefined): Promise<void> {
    if (!this.router) await this.opened(this.layout !== hashed, options, () => {});
  }

  /** Goes on with no router if the name is unused, and with the time that is left. */
  private async opened<R>(
    declares: boolean,
    options: WaitOptions | undefined,
    proceed: (router: Router | undefined, rest: WaitOptions) => R | Promise<R>,
    bytes = 0,
  ): Promise<R> {
    const { access, layout } = this;
    const deadline = new Deadline(access.runtime, options);
    const first = await access.router.context.count.during(bytes, () =>
      access.names.find(this.givenName as string, declares ? layout.kind : undefined, deadline),
    );
    if (first !== undefined) {
      if ((first === hashedName) !== (layout === hashed)) {
        const [kind, method] =
          first === hashedName ? ['a hashed store', 'store'] : ['an ordered collection', 'ordered'];
        throw new WeftnetError(
          'WRONG_KIND',
          `"${this.givenName}" is ${kind}. Open it with ${method}(), or use another name.`,
        );
      }
      this.router ??= first === hashedName ? access.router : access.finder.routerFor(this.name, first);
    }
    return proceed(this.router, deadline);
  }
}

function unpack({ records, next }: PackedPage): ScanPage {
  return { records: decode(pageRecords, records), next };
}

/** A write that would change nothing in an unused name does not settle its kind. */
function outcomeIfUnused(write: Command): Outcome | undefined {
  if ((write.kind !== 'delete' && write.kind !== 'touch') || write.fence !== undefined) return undefined;
  const isConditional = write.kind === 'delete' && (write.ifVersion ?? absent) !== absent;
  return { code: isConditional ? OutcomeCode.conflict : OutcomeCode.done, value: absent };
}
