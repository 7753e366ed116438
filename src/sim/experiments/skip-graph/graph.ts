import sortedBtree from 'sorted-btree';
import type { Ask, First, Link } from '../../../overlays/skip-graph/links.ts';
import { search } from '../../../overlays/skip-graph/search.ts';
import { SkipNode } from '../../../overlays/skip-graph/skip-node.ts';
import type { SeededRandom } from '../../world/random.ts';

interface Bucket {
  readonly self: Link;
  end: string;
  right: Link | undefined;
  readonly node: SkipNode<Link>;
  failed: boolean;
}

export interface Trace {
  /** Questions sent, answered or not. */
  readonly hops: number;
  readonly outcome: 'right' | 'wrong' | 'unreached';
}

const keyDigits = 16;

/** The shipped skip graph, over links that take no time. Operations run one at a time, so that each has its own count. */
export class SimulatedGraph {
  private questions = 0;
  private answers = 0;
  /** By id. */
  private readonly buckets: Bucket[] = [];
  private readonly byStart = new sortedBtree.default<string, Bucket>();
  /** Ids decide the membership vectors, so each seed has its own. */
  private readonly firstId: number;

  private constructor(private readonly random: SeededRandom) {
    this.firstId = random.below(2 ** 48);
  }

  static async found(random: SeededRandom): Promise<SimulatedGraph> {
    const graph = new SimulatedGraph(random);
    await graph.add('', '\xff', undefined).node.insert();
    return graph;
  }

  get size(): number {
    return this.buckets.length;
  }

  /** Splits a bucket at a random key. Resolves to the messages that the insertion took. */
  async split(): Promise<number> {
    const start = this.random.hex(keyDigits);
    const buddy = this.holder(start);
    const { self, node } = this.add(start, buddy.end, buddy.right);
    buddy.end = start;
    buddy.right = self;
    const before = this.questions + this.answers;
    await node.insert(buddy.self);
    return this.questions + this.answers - before;
  }

  /** Revives every bucket, and fails each with this probability. The first is spared, so that some bucket is left. */
  fail(probability: number): void {
    for (const bucket of this.buckets) bucket.failed = bucket.self.start !== '' && this.random.chance(probability);
  }

  /** From one working bucket to the first key of another, both at random. */
  async searches(count: number): Promise<Trace[]> {
    const working = this.working();
    const any = (): Link => this.random.pick(working).self;
    const traces: Trace[] = [];
    while (traces.length < count) {
      const [from, target, before] = [any(), any(), this.questions];
      const found = await search(this.ask, [from], this.first, target.start);
      const outcome = found ? (found.bucket.id === target.id ? 'right' : 'wrong') : 'unreached';
      traces.push({ hops: this.questions - before, outcome });
    }
    return traces;
  }

  /** The fraction of the working buckets that lie in the largest connected component. */
  connected(): number {
    const unseen = new Set(this.working());
    const total = unseen.size;
    let largest = 0;
    for (const root of unseen) {
      unseen.delete(root);
      const component = [root];
      for (const { node } of component) {
        const { left, right } = node.neighbours();
        for (const link of [...left, ...right]) if (link && unseen.delete(this.at(link))) component.push(this.at(link));
      }
      largest = Math.max(largest, component.length);
    }
    return largest / total;
  }

  private readonly ask: Ask<Link> = async (to, question) => {
    this.questions++;
    const { node, failed } = this.at(to);
    if (failed) return undefined;
    this.answers++;
    return node.answer(question);
  };

  private readonly first: First<Link> = async () => this.holder('').self;

  private add(start: string, end: string, right: Link | undefined): Bucket {
    const node: SkipNode<Link> = new SkipNode(() => bucket, this.ask, this.first);
    const bucket = { self: { id: this.firstId + this.size, start }, end, right, node, failed: false };
    this.buckets.push(bucket);
    this.byStart.set(start, bucket);
    return bucket;
  }

  private at({ id }: Link): Bucket {
    return this.buckets[id - this.firstId] as Bucket;
  }

  private holder(key: string): Bucket {
    return this.byStart.getPairOrNextLower(key)?.[1] as Bucket;
  }

  private working(): Bucket[] {
    return this.buckets.filter(({ failed }) => !failed);
  }
}
