import { type Codec, float64, int, oneOf, optional, string, struct } from '../core/codec.ts';

/** What a node tells others, so that they can decide what to give it. */
export interface Load {
  /**
   * A `closing` node will be back and keeps its copies; a `draining` one gives them up. A `stand-in` runs none of the
   * user's jobs, so it keeps its copies, takes no more, and leads only where no other can.
   */
  readonly state: 'active' | 'closing' | 'draining' | 'stand-in';
  readonly zone: string | undefined;
  /** The fractions of the hashed space that it holds and leads. */
  readonly held: number;
  readonly led: number;
  /** Buckets are counted, and balanced, apart from those. */
  readonly bucketsHeld: number;
  readonly bucketsLed: number;
}

export const load: Codec<Load> = struct<Load>({
  state: oneOf(['active', 'closing', 'draining', 'stand-in']),
  zone: optional(string),
  held: float64,
  led: float64,
  bucketsHeld: int,
  bucketsLed: int,
});
