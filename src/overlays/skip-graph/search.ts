import type { Ask, First, Link } from './links.ts';

export interface Found<L> {
  /** As the bucket itself gave it. */
  readonly bucket: L;
  /** Every question counts: the first, the last, and those that got no answer. */
  readonly steps: number;
}

/** Whether a bucket's boundary lies to the left of what is sought. */
type IsLeft = (boundary: string) => boolean;

/**
 * Questions to buckets that are no nearer than one that has answered. They find a way round silent buckets; without a
 * limit, a search for a bucket that is itself silent would visit the whole graph.
 */
const maxDetours = 8;

/**
 * Finds the bucket whose range holds the key, starting at the first of `from` that answers. Only a bucket's own word
 * on its range ends a search, so a wrong link costs steps and never the answer. Undefined if it cannot be reached now.
 */
export function search<L extends Link>(
  ask: Ask<L>,
  from: readonly L[],
  first: First<L>,
  key: string,
): Promise<Found<L> | undefined> {
  return searchFor(ask, from, first, (boundary) => boundary <= key);
}

/** Finds the bucket that holds the keys just below this one: for a bucket's start, its left neighbour. */
export function searchBelow<L extends Link>(
  ask: Ask<L>,
  from: readonly L[],
  first: First<L>,
  key: string,
): Promise<Found<L> | undefined> {
  return searchFor(ask, from, first, (boundary) => boundary < key);
}

async function searchFor<L extends Link>(
  ask: Ask<L>,
  from: readonly L[],
  first: First<L>,
  isLeft: IsLeft,
): Promise<Found<L> | undefined> {
  const frontier = new Frontier(from, first, isLeft);
  for (let steps = 1; ; steps++) {
    const next = await frontier.take();
    if (!next) return undefined;
    const answer = await ask(next, { kind: 'describe' });
    if (answer?.kind !== 'described') continue;
    if (isLeft(answer.self.start) && !isLeft(answer.end)) return { bucket: answer.self, steps };
    frontier.learn(answer.self.start, answer.end, answer.links);
  }
}

/** The buckets that a search has heard of, at any level of any step. Each is asked at most once, so a search ends. */
class Frontier<L extends Link> {
  private readonly unasked = new Map<number, L>();
  private readonly asked = new Set<number>();
  /** The answers so far put the bucket's start in [low, high). */
  private low: string | undefined;
  private high: string | undefined;
  private detours = 0;

  constructor(
    from: readonly L[],
    private first: First<L> | undefined,
    private readonly isLeft: IsLeft,
  ) {
    for (const link of from) if (!this.unasked.has(link.id)) this.unasked.set(link.id, link);
  }

  learn(start: string, end: string, links: readonly L[]): void {
    if (!this.isLeft(start)) this.high = this.high !== undefined && this.high < start ? this.high : start;
    else if (this.low === undefined || end > this.low) this.low = end;
    for (const link of links) if (!this.asked.has(link.id)) this.unasked.set(link.id, link);
  }

  async take(): Promise<L | undefined> {
    // With nothing known on the left, the first bucket is a better hope than a detour: level 0 leads on from there.
    let next = this.nearer() ?? (this.low === undefined && this.first ? undefined : this.detour());
    if (!next && this.first) {
      const first = await this.first();
      this.first = undefined;
      next = first && !this.asked.has(first.id) ? first : this.detour();
    }
    if (!next) return undefined;
    this.unasked.delete(next.id);
    this.asked.add(next.id);
    return next;
  }

  /** The longest link that does not overshoot, or failing that, the one that overshoots least. */
  private nearer(): L | undefined {
    const { low, high } = this;
    if (low === undefined && high === undefined) return this.unasked.values().next().value;
    const { left, right } = this.nearest();
    const fromLeft = left && (low === undefined || left.start >= low) ? left : undefined;
    const fromRight = right && (high === undefined || right.start < high) ? right : undefined;
    return low === undefined ? (fromRight ?? fromLeft) : (fromLeft ?? fromRight);
  }

  private detour(): L | undefined {
    if (this.detours === maxDetours) return undefined;
    const { left, right } = this.nearest();
    return ++this.detours % 2 ? (left ?? right) : (right ?? left);
  }

  /** Of two with one start, one has retired: the later heard of is the better guess. */
  private nearest(): Record<'left' | 'right', L | undefined> {
    let left: L | undefined;
    let right: L | undefined;
    for (const link of this.unasked.values()) {
      if (!this.isLeft(link.start)) right = right && right.start < link.start ? right : link;
      else if (!left || link.start >= left.start) left = link;
    }
    return { left, right };
  }
}
