import type { Answer, Ask, First, Link, Question } from './links.ts';
import { MembershipVector } from './membership-vector.ts';
import { searchBelow } from './search.ts';
import { Side } from './side.ts';

/** The replicated truth about one bucket: it holds the keys in [self.start, end), and `right` is its level-0 link. */
export interface Ground<L> {
  readonly self: L;
  readonly end: string;
  readonly right: L | undefined;
}

const leftwards = (a: string, b: string): boolean => a > b;
const rightwards = (a: string, b: string): boolean => a < b;

function distinct<L extends Link>(links: readonly (L | undefined)[]): L[] {
  return links.filter((link, i): link is L => !!link && links.findIndex((other) => other?.id === link.id) === i);
}

/** One bucket's place in the skip graph. All that it holds is a hint, which `repair` can rebuild from the ground. */
export class SkipNode<L extends Link> {
  private readonly left = new Side<L>(leftwards);
  private readonly right = new Side<L>(rightwards);
  private vector: MembershipVector | undefined;
  private removed = false;

  constructor(
    private readonly ground: () => Ground<L>,
    private readonly ask: Ask<L>,
    private readonly first: First<L>,
  ) {}

  /** By level. */
  neighbours(): Record<'left' | 'right', readonly (L | undefined)[]> {
    this.readGround();
    return { left: this.left.links, right: this.right.links };
  }

  answer(question: Question<L>): Answer<L> {
    const { self, end } = this.readGround();
    if (question.kind === 'describe') return { kind: 'described', self, end, links: this.links() };
    const { from } = question;
    const [near, far] = from.start < self.start ? [this.left, this.right] : [this.right, this.left];
    if (question.kind === 'unlink') {
      near.bypass(from, question.beyond, question.whole);
      return { kind: 'unlinked' };
    }
    // No bucket is its own neighbour, nor that of a retired one whose place it took.
    if (from.id === self.id || from.start === self.start) return { kind: 'linked', self, next: undefined, last: false };
    const shared = this.sharedDigits(from);
    for (let level = question.level; level <= shared; level++) near.offer(level, from);
    const next = far.links[shared];
    return { kind: 'linked', self, next, last: !next && far.whole };
  }

  /**
   * Insertion: from the buddy, find the nearest bucket at level 0, and then build level by level. For a new bucket, or
   * a new leader of an old one. What cannot be done now is left to `repair`.
   */
  async insert(buddy?: L): Promise<void> {
    const { self } = this.readGround();
    await Promise.all([this.buildLeft(self, buddy), this.buildLevels(this.right, this.right.links[0])]);
  }

  /**
   * Rebuilds each level from the one below, so that once a level is right everywhere, the next one becomes so.
   * Resolves to whether a link has changed since the last repair, by this one or at a neighbour's word.
   */
  async repair(): Promise<boolean> {
    await this.insert();
    return [this.left.takeChanged(), this.right.takeChanged()].includes(true);
  }

  /** Removal: tells the neighbours at every level of each other. Those that it misses find out by `repair`. */
  async remove(): Promise<void> {
    const { self } = this.readGround();
    this.removed = true;
    const tell = (near: Side<L>, { links, whole }: Side<L>): Promise<unknown>[] =>
      distinct(near.links).map((to) => this.ask(to, { kind: 'unlink', from: self, beyond: [...links], whole }));
    await Promise.all([...tell(this.left, this.right), ...tell(this.right, this.left)]);
  }

  private async buildLeft(self: L, buddy: L | undefined): Promise<void> {
    if (self.start === '') return this.left.endAt(0);
    const found = await searchBelow(this.ask, distinct([buddy, ...this.links()]), this.first, self.start);
    if (found) await this.buildLevels(this.left, found.bucket);
  }

  /**
   * Walks away from this bucket along the list of one level, to the nearest bucket that shares one more digit. That is
   * the neighbour at the next level, whose list the walk then follows. It takes about one step a level.
   */
  private async buildLevels(side: Side<L>, nearest: L | undefined): Promise<void> {
    let level = 0;
    for (let next = nearest; next; ) {
      if (this.removed) return;
      const answer = await this.ask(next, { kind: 'link', from: this.ground().self, level });
      // Silence is as likely a failover as a retirement, so the links above stay until the level below says otherwise.
      if (answer?.kind !== 'linked') return;
      for (const shared = this.sharedDigits(next); level <= shared; level++) side.set(level, answer.self);
      if (answer.next ? !side.precedes(next.start, answer.next.start) : !answer.last) return;
      next = answer.next;
    }
    side.endAt(level);
  }

  /** Overrules the level-0 right link, but keeps a copy of it that came from the bucket itself. */
  private readGround(): Ground<L> {
    const ground = this.ground();
    if (this.right.links[0]?.id !== ground.right?.id) this.right.set(0, ground.right);
    return ground;
  }

  private links(): L[] {
    return distinct([...this.left.links, ...this.right.links]);
  }

  private sharedDigits(other: L): number {
    this.vector ??= new MembershipVector(this.ground().self.id);
    return this.vector.sharedDigits(other.id);
  }
}
