import { WeftnetError } from '../../core/errors.ts';
import type { Tasks } from '../../core/tasks.ts';
import { outcastMessage } from '../../rpc/hello.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { Founding, NodeRecord, Recovery } from '../node-record.ts';

/**
 * Keeps the nodes that were away during a recovery out for good. The survivors refuse them, and one that has been
 * refused stops and never starts again from that folder: together with others like it, it could form a majority.
 */
export class Era {
  private stopping: Promise<void> | undefined;

  constructor(
    tasks: Tasks,
    private readonly rpc: Rpc,
    private readonly record: NodeRecord,
  ) {
    const outcast = (): WeftnetError => new WeftnetError('UNAUTHORIZED', outcastMessage(rpc.self));
    if (record.fields.isOutcast) throw outcast();
    this.adopt(record.fields.mesh?.recovery);
    rpc.onOutcast(() => {
      this.stopping ??= record.save({ isOutcast: true }).then(
        () => tasks.fail(outcast()),
        () => tasks.fail(outcast()),
      );
    });
  }

  get last(): Recovery | undefined {
    return this.record.fields.mesh?.recovery;
  }

  /** A new node takes the era of the mesh that it joins. One that was refused on its way here goes no further. */
  async begin(mesh: Founding): Promise<void> {
    this.adopt(mesh.recovery);
    if (!this.stopping) return;
    await this.stopping;
    throw new WeftnetError('UNAUTHORIZED', outcastMessage(this.rpc.self));
  }

  async enter(recovery: Recovery): Promise<undefined> {
    if (recovery.count <= (this.last?.count ?? 0)) {
      throw new WeftnetError('CONFLICT', 'Another recover is at work. Let it finish, then run this one again.');
    }
    this.adopt(recovery);
    await this.record.save({ mesh: { ...(this.record.fields.mesh as Founding), recovery } });
  }

  private adopt(recovery: Recovery | undefined): void {
    if (recovery) this.rpc.enterEra(recovery.era, recovery.survivors);
  }
}
