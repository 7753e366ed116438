import { WeftnetError } from '../core/errors.ts';
import type { Outcome } from '../shards/machine.ts';
import { absent, OutcomeCode } from './protocol.ts';

export function fencedOut(fence: number): WeftnetError {
  const why = "the key has a newer owner, or the record was also given another key's fence";
  return new WeftnetError('CONFLICT', `The record has seen the higher fence ${fence}: ${why}.`);
}

export function noSuchRecord(name: string, key: string): WeftnetError {
  return new WeftnetError('NOT_FOUND', `"${name}" has no record with the key "${key}".`);
}

/** The number that a write gave, or the reason why it did nothing. */
export function resultOf({ code, value }: Outcome): number {
  if (code === OutcomeCode.done) return value;
  if (code === OutcomeCode.fencedOut) throw fencedOut(value);
  if (code === OutcomeCode.notANumber) {
    throw new WeftnetError('INVALID_ARGUMENT', 'The record does not hold a number, so it cannot be incremented.');
  }
  if (code === OutcomeCode.overflow) {
    throw new WeftnetError('TOO_LARGE', `The sum would pass 2^53 and lose digits, so the number stays at ${value}.`);
  }
  const found = value === absent ? 'does not exist' : `has version ${value}`;
  throw new WeftnetError('CONFLICT', `The record ${found}, so nothing was written. Read it and decide again.`);
}

export function written(outcome: Outcome): { version: number } {
  return { version: resultOf(outcome) };
}

export function existed(outcome: Outcome): boolean {
  return resultOf(outcome) !== absent;
}

/** For a write whose caller deals with a changed record itself. */
export function wasDone(outcome: Outcome): boolean {
  return outcome.code !== OutcomeCode.conflict && resultOf(outcome) !== undefined;
}
