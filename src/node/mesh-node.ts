import { unanswered, WeftnetError } from '../core/errors.ts';
import type { Chord } from '../overlays/chord/chord.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { Shards } from '../shards/shards.ts';
import type { Lifetime } from './lifetime.ts';
import { MeshClient } from './mesh-client.ts';
import type { DrainOptions, WeftnetNode } from './types.ts';

/** A running member of the mesh. */
export class MeshNode extends MeshClient implements WeftnetNode {
  readonly id: string;
  readonly address: string;
  readonly closed: Promise<Error | undefined>;

  constructor(
    lifetime: Lifetime,
    rpc: Rpc,
    readonly chord: Chord,
    readonly shards: Shards,
    private readonly isDurable: boolean,
  ) {
    super(lifetime, rpc, (ask) => ask(rpc.self));
    this.id = rpc.self.id;
    this.address = rpc.self.address;
    this.closed = lifetime.ended;
  }

  drain(options?: DrainOptions): Promise<void> {
    return this.gate(async () => {
      if (await this.shards.drain(options, options?.onProgress)) return;
      throw new WeftnetError('UNAVAILABLE', 'No other node is there to take the data, so this one keeps it.');
    });
  }

  protected override async windDown(): Promise<void> {
    await super.windDown();
    // Its copies end with it, so it makes others first if it can.
    if (!this.isDurable) await this.shards.drain({ timeoutMs: 3000 }).catch(unanswered);
    await this.shards.handOver();
    await Promise.all([this.chord.leave(), this.shards.host.journal.checkpoint()]);
  }
}
