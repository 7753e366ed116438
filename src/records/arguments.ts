import { WeftnetError } from '../core/errors.ts';
import { absent } from './protocol.ts';
import type { PutOptions } from './types.ts';

/** A thousand years, which keeps an expiry time exact. */
const maxTtlMs = 1000 * 366 * 86_400_000;

export function invalid(what: string, wanted: string, given: unknown): WeftnetError {
  return new WeftnetError('INVALID_ARGUMENT', `${what} must be ${wanted}, not ${shown(given)}.`);
}

function shown(given: unknown): string {
  if (typeof given === 'number' || given === undefined || given === null) return String(given);
  if (typeof given !== 'object') return `a ${typeof given}`;
  if (Symbol.asyncIterator in given) return 'an async iterable';
  return Symbol.iterator in given ? 'a collection' : 'an object';
}

export function versionWanted(options: PutOptions | undefined): number | undefined {
  const { ifVersion, ifAbsent } = options ?? {};
  if (ifVersion === undefined) return ifAbsent ? absent : undefined;
  if (ifAbsent) throw new WeftnetError('INVALID_ARGUMENT', 'Give ifVersion or ifAbsent, not both.');
  if (Number.isSafeInteger(ifVersion) && ifVersion > 0) return ifVersion;
  throw invalid('ifVersion', 'a version that a write gave', ifVersion);
}

export function fenceIn(options: { fence?: number } | undefined): number | undefined {
  const fence = options?.fence;
  if (fence === undefined || (Number.isSafeInteger(fence) && fence >= 0)) return fence;
  throw invalid('fence', "a whole number, such as an owner's fence", fence);
}

export function ttlIn(options: { ttlMs?: number } | undefined): number | undefined {
  return options?.ttlMs === undefined ? undefined : requiredTtl(options.ttlMs);
}

export function requiredTtl(ttlMs: number | undefined): number {
  if (typeof ttlMs === 'number' && ttlMs > 0 && ttlMs <= maxTtlMs) return Math.ceil(ttlMs);
  throw invalid('ttlMs', 'a number of milliseconds above 0 and within a thousand years', ttlMs);
}

export function requireFunction(value: unknown, what: string): void {
  if (typeof value !== 'function') throw invalid(what, 'a function', value);
}

export function listOf<Item>(items: Iterable<Item>, what: string): Item[] {
  if (typeof items === 'object' && items !== null && Symbol.iterator in items) return [...items];
  throw invalid(what, 'an array, or another iterable that is not a string', items);
}
