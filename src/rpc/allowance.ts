import { WeftnetError } from '../core/errors.ts';
import type { Clock } from '../core/ports.ts';

const leastRequests = 64;
/** Slowly, so that few are refused each time that the peer's limit is met again. */
const growthPerAnswer = 1 / 8;
const holdsForMs = 5000;

/**
 * How many requests may await a peer that has just refused some. Refusing a small request costs a node about as much
 * as serving it, so the excess is refused by its sender.
 */
export class Allowance {
  /** One for all, since making an error costs more than the rest of a request. */
  readonly refusal: WeftnetError;
  private requests = 0;
  private until = 0;

  constructor(
    private readonly clock: Clock,
    message: string,
  ) {
    this.refusal = new WeftnetError('OVERLOADED', message);
  }

  admits(pending: number): boolean {
    return pending < this.requests || this.clock.now() >= this.until;
  }

  refused(pending: number): void {
    this.requests = Math.max(leastRequests, pending);
    this.until = this.clock.now() + holdsForMs;
  }

  answered(): void {
    this.requests += growthPerAnswer;
  }
}
