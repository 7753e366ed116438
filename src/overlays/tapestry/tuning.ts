export interface TapestryTuning {
  /** Of the digits of ids and keys: 16 at most. */
  readonly base: number;
  /** On this many first hops, publishing also leaves pointers beside the way. */
  readonly asideHops: number;
  /** The pause between greetings to each primary while nothing changes, which bounds how long a crash goes unseen. */
  readonly refreshMs: number;
  /** A pointer lasts two and a half times this, so it survives one republishing that is lost. */
  readonly republishMs: number;
}

export const defaultTapestryTuning: TapestryTuning = { base: 16, asideHops: 2, refreshMs: 10_000, republishMs: 60_000 };
