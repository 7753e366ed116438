import { WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import type { Runtime } from '../../core/tasks.ts';
import type { Courier } from './courier.ts';

const maxPublished = 100_000;
const keysPerMessage = 1024;

/** The objects that this node publishes. Their pointers last only while it keeps renewing them. */
export class Publisher {
  private readonly published = new Set<string>();
  private sequence: number;
  /** What has changed in this turn of the event loop, and leaves in one batch. */
  private batch: { keys: Set<string>; sent: Promise<boolean> } | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly self: Peer,
    private readonly courier: Courier,
    private readonly republishMs: number,
  ) {
    this.sequence = Math.max(0, runtime.clock.wall());
    runtime.tasks.every(republishMs, () => this.announce([...this.published]));
  }

  holds(key: string): boolean {
    return this.published.has(key);
  }

  /** Takes effect at once, since a locate ends by asking the holder. Others learn of it from `spread`. */
  set(key: string, isPublished: boolean): void {
    if (!isPublished) this.published.delete(key);
    else if (this.published.size < maxPublished || this.published.has(key)) this.published.add(key);
    else throw new WeftnetError('OVERLOADED', `A node publishes at most ${maxPublished} objects. Unpublish some.`);
  }

  /** Resolves to whether the key's root now knows if this node publishes it. */
  spread(key: string): Promise<boolean> {
    if (!this.batch) {
      const keys = new Set<string>();
      const sent = new Promise<void>((resolve) => this.runtime.clock.soon(resolve)).then(() => {
        this.batch = undefined;
        return this.announce([...keys]);
      });
      this.batch = { keys, sent };
    }
    this.batch.keys.add(key);
    return this.batch.sent;
  }

  private async announce(keys: readonly string[]): Promise<boolean> {
    const sent: Promise<boolean>[] = [];
    for (let from = 0; from < keys.length; from += keysPerMessage) {
      // Each message is copied to a score of nodes, and a hundred at once would stall the host.
      if (from > 0) await this.runtime.tasks.sleep(0);
      const some = keys.slice(from, from + keysPerMessage);
      for (const leaseMs of [Math.round(2.5 * this.republishMs), 0]) {
        const alike = some.filter((key) => this.published.has(key) === leaseMs > 0);
        if (alike.length === 0) continue;
        const pointers = { holder: this.self, keys: alike, sequence: ++this.sequence, leaseMs, distanceMs: 0 };
        sent.push(this.courier.deposit({ pointers, level: 0, hops: 0, isSpare: false }));
        // It is awaited only after the pauses.
        sent.at(-1)?.catch(() => {});
      }
    }
    return (await Promise.all(sent)).every(Boolean);
  }
}
