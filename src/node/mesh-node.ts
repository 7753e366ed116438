import { unanswered, WeftnetError } from '../core/errors.ts';
import type { Chord } from '../overlays/chord/chord.ts';
import type { Specialization } from '../overlays/specialization/specialization.ts';
import type { Tapestry } from '../overlays/tapestry/tapestry.ts';
import { Owner } from '../ownership/owner.ts';
import type { OwnershipChange } from '../ownership/types.ts';
import type { ForHttp } from '../platform/ports.ts';
import { requireFunction } from '../records/arguments.ts';
import { askToBorrow } from '../records/copies/hot-reads.ts';
import { Specialist } from '../records/copies/specialist.ts';
import { hashedName } from '../records/tables.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { BucketGraph } from '../shards/buckets/graph.ts';
import type { Shards } from '../shards/shards.ts';
import type { FileParts } from './file-parts.ts';
import type { FileAccess } from './files.ts';
import type { Lifetime } from './lifetime.ts';
import { MeshClient } from './mesh-client.ts';
import type { DrainOptions, Handlers, Job, WeftnetNode } from './types.ts';

/** The reader that a specialist borrows for has gone to the leader itself by then. */
const borrowTimeoutMs = 500;
const failoverMs = 5000;

/** A running member of the mesh. */
export class MeshNode extends MeshClient implements WeftnetNode {
  readonly id: string;
  readonly address: string;
  readonly closed: Promise<Error | undefined>;
  readonly fileParts: FileParts;
  readonly buckets: BucketGraph;
  forHttp: ForHttp | undefined;
  private readonly owner: Owner;

  constructor(
    lifetime: Lifetime,
    rpc: Rpc,
    readonly chord: Chord,
    readonly tapestry: Tapestry,
    readonly specialization: Specialization,
    readonly shards: Shards,
    private readonly isDurable: boolean,
    makeFiles: (access: FileAccess) => FileParts,
    handlers: Handlers = {},
  ) {
    super(
      lifetime,
      rpc,
      (ask) => ask(rpc.self),
      () => this.fileParts.client,
      tapestry,
      specialization,
    );
    new Specialist(this.runtime, rpc, specialization, this.hotReads.borrowed, ({ first, table, place }) =>
      askToBorrow(first === hashedName ? this.router : this.finder.routerFor(table, first), table, place, {
        timeoutMs: borrowTimeoutMs,
      }),
    );
    this.fileParts = makeFiles(this.fileAccess);
    this.id = rpc.self.id;
    this.address = rpc.self.address;
    this.closed = lifetime.ended;
    this.buckets = shards.keepBuckets(this.finder);
    this.owner = new Owner(this.runtime, rpc, shards, handlers, this);
  }

  own(key: string, work: (job: Job) => unknown): () => void {
    requireFunction(work, 'The work');
    return this.owner.own(key, (tenancy) => work({ ...tenancy, key, node: this }));
  }

  on(event: 'ownership', listener: (change: OwnershipChange) => void): this {
    this.owner.listen(event, listener, true);
    return this;
  }

  off(event: 'ownership', listener: (change: OwnershipChange) => void): this {
    this.owner.listen(event, listener, false);
    return this;
  }

  drain(options?: DrainOptions): Promise<void> {
    return this.gate(async () => {
      if (await this.fileParts.host.drain(options, () => this.shards.drain(options, options?.onProgress))) return;
      throw new WeftnetError('UNAVAILABLE', 'No other node is there to take the data, so this one keeps it.');
    });
  }

  protected override get isFinishing(): boolean {
    return !this.owner.isIdle;
  }

  protected override async windDown(): Promise<void> {
    await this.owner.close(async () => {
      // Its copies end with it, so it makes others first if it can.
      if (!this.isDurable) {
        // If a node has just died, shards that left both behind would have no majority, so it waits that one out.
        const patience = { timeoutMs: this.shards.host.tuning.replaceAfterMs + failoverMs };
        const leaving = [this.shards.drain(patience), this.fileParts.host.leave(patience)];
        await Promise.all(leaving.map((part) => part.catch(unanswered)));
      }
      await this.shards.handOver();
    });
    await super.windDown();
    await Promise.all([this.chord.leave(), this.tapestry.leave(), this.shards.host.journal.checkpoint()]);
  }
}
