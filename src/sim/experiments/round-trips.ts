import { WeftnetError } from '../../core/errors.ts';
import type { Latency } from '../world/network.ts';
import { count, type Parameter } from './experiment.ts';
import { indexOfHost } from './host.ts';

/** Milliseconds there and back, between each two hosts. */
export type RoundTrips = readonly (readonly number[])[];

const roundTrips: Parameter<RoundTrips> = {
  description: 'a square matrix of round trips in milliseconds: one host a line, separated by tabs',
  takes: 'file',
  parse(text) {
    const lines = text.trim().split('\n');
    if (lines.length < 2) throw new WeftnetError('INVALID_ARGUMENT', 'Give a matrix of two hosts or more.');
    return lines.map((line, from) => {
      const row = line.trim().split(/\s+/).map(Number);
      const isTime = (ms: number, to: number): boolean => Number.isFinite(ms) && (ms > 0 || to === from);
      if (row.length === lines.length && row.every(isTime)) return row;
      const wanted = `${lines.length} times in milliseconds, above 0 except on the diagonal`;
      throw new WeftnetError('INVALID_ARGUMENT', `Line ${from + 1} must hold ${wanted}.`);
    });
  },
};

export const measuredHosts = { rtt: roundTrips, nodes: count('how many of the hosts, or 0 for all', 0, 0) };

export function latencyOf(rtt: RoundTrips): Latency {
  return (from, to) => (rtt[indexOfHost(from)]?.[indexOfHost(to)] as number) / 2;
}

/** `wanted` is 0 for all of them. */
export function hostsToUse(rtt: RoundTrips, wanted: number): number {
  const nodes = wanted || rtt.length;
  if (nodes >= 2 && nodes <= rtt.length) return nodes;
  throw new WeftnetError('INVALID_ARGUMENT', `The matrix has room for 2 to ${rtt.length} nodes, not ${nodes}.`);
}
