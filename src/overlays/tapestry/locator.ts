import type { Peer } from '../../core/ids.ts';
import type { Tasks } from '../../core/tasks.ts';
import type { Method } from '../../rpc/messages.ts';
import { holds, type Location, locate, type Query, type Trail, trail } from './messages.ts';
import type { Neighbourhood } from './neighbourhood.ts';
import type { Pointer, PointerStore } from './pointers.ts';
import type { NeighbourMap } from './table.ts';

const maxTrailHolders = 32;
/** A holder that is silent for this long, beyond what its distance explains, is passed over for the next. */
const patienceMs = 500;

/** Routes towards a key's root, and reads the pointers on the way. */
export class Locator {
  /** False while this node joins, when pointers may still be on their way to it. */
  isSettled = false;

  constructor(
    private readonly tasks: Tasks,
    private readonly map: NeighbourMap,
    private readonly neighbourhood: Neighbourhood,
    private readonly store: PointerStore,
  ) {}

  /** Stops at the first pointer and goes to the nearest holder. A pointer that is out of date costs only that hop. */
  async locate({ key, level, tried, path: before }: Query): Promise<Location> {
    const path = before?.concat(this.map.self);
    const { isSettled } = this;
    const isWorthAsking = ({ lease: { holder } }: Pointer): boolean =>
      !tried.includes(holder.id) && !this.neighbourhood.hasJustFailed(holder.id);
    const answers: Promise<Location>[] = [];
    for (const pointer of this.nearestFirst(key).filter(isWorthAsking)) {
      const answer = this.confirm(pointer, path);
      answers.push(answer);
      const prompt = await this.tasks.within(patienceMs + 4 * pointer.lease.distanceMs, answer);
      if (prompt?.kind === 'found') return prompt;
      tried = [...tried, pointer.lease.holder.id];
    }
    const onward = await this.forward(key, level, locate, (next) => ({ key, level: next, tried, path }));
    if (onward !== 'root' && onward?.kind === 'found') return onward;
    // A holder that was passed over for being slow may still answer.
    const late = await Promise.all(answers);
    const end: Location | undefined = onward === 'root' ? { kind: 'none', path } : onward;
    return (
      late.find(({ kind }) => kind === 'found') ??
      late.find(({ kind }) => kind === 'unsure') ??
      (isSettled && end ? end : { kind: 'unsure' })
    );
  }

  /** Nothing if a node on the way is too busy to say, or if this one has yet to find its own place. */
  async trail(key: string, level: number): Promise<Trail | undefined> {
    if (level === 0 && !this.isSettled) return undefined;
    const onward = await this.forward(key, level, trail, (next) => ({ key, level: next }));
    if (!onward) return undefined;
    const { root, holders } = onward === 'root' ? { root: this.map.self, holders: [] } : onward;
    const all = [...this.nearestFirst(key).map(({ lease }) => lease.holder), ...holders];
    const distinct = new Map<string, Peer>(all.map((holder) => [holder.id, holder]));
    return { root, holders: [...distinct.values()].slice(0, maxTrailHolders) };
  }

  private async confirm(pointer: Pointer, path: Peer[] | undefined): Promise<Location> {
    const { key, lease } = pointer;
    const reply = await this.neighbourhood.ask(lease.holder, holds, key);
    if (reply.kind !== 'answer') return { kind: reply.kind === 'dead' ? 'none' : 'unsure' };
    if (reply.answer) return { kind: 'found', holder: { id: reply.from.id, address: reply.from.address }, path };
    // The holder may have published it again since it answered.
    if (pointer.lease === lease) this.store.discard(pointer);
    return { kind: 'none' };
  }

  /** A hop that proves dead is evicted by the asking, so the next turn takes its backup or its surrogate. */
  private async forward<Body, Answer>(
    key: string,
    level: number,
    method: Method<Body, Answer>,
    bodyAt: (level: number) => Body,
  ): Promise<Answer | 'root' | undefined> {
    for (;;) {
      const hop = this.map.nextHop(key, level);
      // A key that is a node's id comes from that node, which seeks its place and may be listed from an earlier life.
      const next = hop?.entry.find(({ peer }) => peer.id !== key);
      if (!hop || !next) return 'root';
      const reply = await this.neighbourhood.ask(next.peer, method, bodyAt(hop.level));
      if (reply.kind !== 'dead') return reply.kind === 'answer' ? reply.answer : undefined;
    }
  }

  private nearestFirst(key: string): Pointer[] {
    const distanceMs = ({ lease }: Pointer): number => this.map.get(lease.holder.id)?.roundTripMs ?? lease.distanceMs;
    return this.store.find(key).sort((a, b) => distanceMs(a) - distanceMs(b));
  }
}
