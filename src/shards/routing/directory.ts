import { nothing, string } from '../../core/codec.ts';
import { digitsOf, distance, positionOf, ringSize } from '../../core/ids.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Chord } from '../../overlays/chord/chord.ts';
import { method } from '../../rpc/messages.ts';
import type { Rpc } from '../../rpc/rpc.ts';
import type { ShardHost } from '../host.ts';
import { afterAll, arcOf, contains, hashedSpace, shareOf } from '../range.ts';
import { type Descriptor, descriptors, isOlder } from './descriptor.ts';
import { findMethod } from './protocol.ts';
import { RangeTable } from './range-table.ts';

export const publishMethod = method(82, 'directory.publish', descriptors, nothing);
const lookUp = method(83, 'directory.lookUp', string, descriptors);

/** Replicas publish again at least this often, even when nothing has changed. */
export const republishEveryMs = 120_000;
/** How many shards after the one asked for come with an answer, to spare a cold caller more questions. */
const prefetched = 15;

/** This node's part of the directory: which shards cover its arc of the ring, and where they are. */
export class Directory {
  private readonly table = new RangeTable<{ descriptor: Descriptor; sweeps: number }>();
  /** A bucket is listed at the position that is its id. */
  private readonly buckets = new Map<number, { descriptor: Descriptor; sweeps: number }>();

  constructor(
    tasks: Tasks,
    private readonly rpc: Rpc,
    private readonly chord: Chord,
    private readonly host: Pick<ShardHost, 'held'>,
  ) {
    rpc.handle(publishMethod, (published) => {
      for (const descriptor of published) {
        const known = this.buckets.get(descriptor.shard)?.descriptor;
        if (descriptor.space === hashedSpace) this.table.offer({ descriptor, sweeps: 0 });
        else if (!known || !isOlder(descriptor, known)) this.buckets.set(descriptor.shard, { descriptor, sweeps: 0 });
      }
      return undefined;
    });
    rpc.handle(lookUp, (place) => this.lookUp(place));
    rpc.handle(findMethod, (place) => this.find(place));
    tasks.every(republishEveryMs, () => {
      // An entry for this node's own arc stays, since it may be the last word of a shard whose replicas are all away.
      this.table.retain((row) => ++row.sweeps <= 2 || this.isOnArc(row.descriptor));
      for (const [id, row] of this.buckets) if (++row.sweeps > 2) this.buckets.delete(id);
    });
  }

  get entries(): Descriptor[] {
    return [...this.table.all, ...this.buckets.values()].map(({ descriptor }) => descriptor);
  }

  async find(place: string): Promise<Descriptor[]> {
    const own = this.ownReplicas(place);
    const listed = this.chord
      .findSuccessor(positionOf(place))
      .then(({ member }) => this.rpc.call(member, lookUp, place));
    // While the ring mends, a replica here may still know the way.
    return [...(await (own.length > 0 ? listed.catch(() => []) : listed)), ...own];
  }

  private lookUp(place: string): Descriptor[] {
    const bucket = this.buckets.get(positionOf(place));
    const shards = this.table.overlapping({ start: digitsOf(positionOf(place)), end: afterAll });
    const rows = bucket ? [bucket, ...shards.slice(0, 1)] : shards.slice(0, 1 + prefetched);
    const refresh = ({ descriptor }: { descriptor: Descriptor }): Descriptor => ({
      ...descriptor,
      voters: descriptor.voters.map((voter) => this.rpc.current(voter)),
    });
    return [...rows.map(refresh), ...this.ownReplicas(place)];
  }

  private ownReplicas(place: string): Descriptor[] {
    const covering = [...this.host.held].filter(({ shard, state }) => state && contains(arcOf(shard, state), place));
    return covering.flatMap(({ descriptor }) => descriptor ?? []);
  }

  private isOnArc(range: Descriptor): boolean {
    const { self, predecessor = self } = this.chord.neighbours();
    const arcStart = (positionOf(predecessor.id) + 1) % ringSize;
    const start = positionOf(range.start);
    return (
      distance(arcStart, start) <= distance(arcStart, positionOf(self.id)) ||
      distance(start, arcStart) < shareOf(range) * ringSize
    );
  }
}
