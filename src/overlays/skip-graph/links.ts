import { array, bool, type Codec, optional, string, uint, union } from '../../core/codec.ts';

/** Names a bucket, whose start never changes. The owner may add routing hints, so links are passed along whole. */
export interface Link {
  readonly id: number;
  readonly start: string;
}

export type Question<L> =
  /** One step of a search. */
  | { readonly kind: 'describe' }
  /**
   * One step of a walk that looks for the neighbour of `from` at `level`. The two are neighbours from there up to the
   * last level that they share, which may be no level at all.
   */
  | { readonly kind: 'link'; readonly from: L; readonly level: number }
  /** `from` is retiring, and `beyond` are its links on the far side, by level. `whole` if none is missing. */
  | { readonly kind: 'unlink'; readonly from: L; readonly beyond: (L | undefined)[]; readonly whole: boolean };

export type Answer<L> =
  | { readonly kind: 'described'; readonly self: L; readonly end: string; readonly links: L[] }
  /** `next` continues the walk, at the last level that the two share. `last` tells a list's end from a lost link. */
  | { readonly kind: 'linked'; readonly self: L; readonly next: L | undefined; readonly last: boolean }
  | { readonly kind: 'unlinked' };

/** Resolves to undefined if the bucket is retired, frozen or does not answer soon. Rejects only when the node closes. */
export type Ask<L> = (to: L, question: Question<L>) => Promise<Answer<L> | undefined>;

/** Finds the collection's first bucket, which starts at '' and never retires. */
export type First<L> = () => Promise<L | undefined>;

export function questionCodec<L>(link: Codec<L>): Codec<Question<L>> {
  return union<Question<L>>({
    describe: {},
    link: { from: link, level: uint },
    unlink: { from: link, beyond: array(optional(link)), whole: bool },
  });
}

export function answerCodec<L>(link: Codec<L>): Codec<Answer<L>> {
  return union<Answer<L>>({
    described: { self: link, end: string, links: array(link) },
    linked: { self: link, next: optional(link), last: bool },
    unlinked: {},
  });
}
