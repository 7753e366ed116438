import type { Link } from './links.ts';

/** A bucket's links in one direction, by level. */
export class Side<L extends Link> {
  readonly links: (L | undefined)[] = [];
  /**
   * Whether a missing link means that the list ends here. Until then it means "not known", so that a bucket which has
   * lost its state does not talk others out of good links.
   */
  whole = false;
  private changed = false;

  /** `precedes` says whether one start comes before another, going in this direction. */
  constructor(readonly precedes: (a: string, b: string) => boolean) {}

  set(level: number, link: L | undefined): void {
    this.changed ||= this.links[level]?.id !== link?.id;
    this.links[level] = link;
  }

  /** Of two buckets with one start, one has retired, and it is hardly the one that has just spoken. */
  offer(level: number, link: L): void {
    const known = this.links[level];
    if (!known || !this.precedes(known.start, link.start)) this.set(level, link);
  }

  /** There is nobody in this direction at this level, and so at none above. */
  endAt(level: number): void {
    const dropped = this.links.splice(level);
    this.changed ||= !this.whole || dropped.some((link) => link !== undefined);
    this.whole = true;
  }

  bypass(gone: L, beyond: readonly (L | undefined)[], whole: boolean): void {
    for (const [level, link] of this.links.entries()) {
      if (link?.id !== gone.id) continue;
      this.set(level, beyond[level]);
      if (!beyond[level] && !whole) this.whole = false;
    }
  }

  /** Whether anything has changed since the last call. */
  takeChanged(): boolean {
    const { changed } = this;
    this.changed = false;
    return changed;
  }
}
