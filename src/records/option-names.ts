import { Deadline } from '../core/deadline.ts';
import { WeftnetError } from '../core/errors.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import { invalid } from './arguments.ts';
import type * as api from './types.ts';

type Names<Options> = Record<keyof Options, true>;

const wait: Names<WaitOptions> = { signal: true, timeoutMs: true };
const read: Names<api.ReadOptions> = { ...wait, fence: true };
const load: Names<api.LoadOptions> = { ...wait, ttlMs: true };
const write: Names<api.WriteOptions> = { ...load, fence: true };
const scan: Names<api.ScanOptions> = { ...wait, prefix: true };
const range: Names<api.RangeOptions> = { ...scan, gt: true, gte: true, lt: true, lte: true };

const optionsOf = {
  get: read,
  getEntry: read,
  getMany: wait,
  put: { ...write, ifVersion: true, ifAbsent: true } satisfies Names<api.PutOptions>,
  delete: { ...wait, fence: true, ifVersion: true } satisfies Names<api.DeleteOptions>,
  increment: write,
  touch: write,
  update: write,
  getOrLoad: load,
  putMany: load,
  deleteMany: wait,
  scan,
  watch: { ...scan, key: true, initial: true } satisfies Names<api.WatchOptions>,
  clear: scan,
  'ordered scan': { ...range, reverse: true, limit: true } satisfies Names<api.OrderedScanOptions>,
  'ordered clear': range,
  'A search': scan,
};

export type CheckedCall = keyof typeof optionsOf;

/** An option that is silently ignored does harm: a write loses its condition, and `clear` its prefix. */
export function checkOptionNames(call: CheckedCall, options: object | undefined): void {
  if (options === undefined || options instanceof Deadline) return;
  if (typeof options !== 'object' || options === null || Symbol.iterator in options)
    throw invalid(`The options of ${call}`, 'a plain object', options);
  const known = optionsOf[call];
  for (const name in options) {
    if (name in known || options[name as keyof object] === undefined) continue;
    const message = `${call} has no option \`${name}\`. Its options are ${Object.keys(known).join(', ')}.`;
    throw new WeftnetError('INVALID_ARGUMENT', message);
  }
}

/** A variable that was never set must not widen a `clear` to everything. */
export function checkSomeLimitIsSet(options: api.RangeOptions = {}): void {
  const given = Object.entries(options).filter(([name]) => name in range && !(name in wait));
  if (!given[0] || given.some(([, value]) => value !== undefined)) return;
  throw new WeftnetError('INVALID_ARGUMENT', `\`${given[0][0]}\` is undefined. To delete every record, leave it out.`);
}
