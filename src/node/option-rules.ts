// A table and not a schema library: loading zod or zod/mini takes about as long as starting Node.
import { isWildcard, readAddress } from '../core/address.ts';
import { WeftnetError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { ConnectOptions, NodeOptions } from './types.ts';

export interface Rule {
  /** Completes "It must be". */
  readonly wanted: string;
  accepts(value: unknown): boolean;
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const isSecret = (value: unknown): boolean => isText(value) && value.trim().length >= limits.minSecretChars;
const hasMethods = (value: unknown, ...names: string[]): boolean =>
  names.every((name) => typeof (value as Record<string, unknown> | null)?.[name] === 'function');

function isReachable(value: unknown, lowestPort: number): boolean {
  const address = isText(value) && readAddress(value);
  return !!address && !isWildcard(address.host) && address.port >= lowestPort;
}

export const count: Rule = {
  wanted: 'a whole number above 0',
  accepts: (value) => Number.isSafeInteger(value) && (value as number) > 0,
};

export const callable: Rule = { wanted: 'a function', accepts: (value) => typeof value === 'function' };

export const handlers: Rule = {
  wanted: 'a plain object whose properties are functions',
  accepts: (value) =>
    typeof value === 'object' &&
    value !== null &&
    Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null &&
    Object.values(value).every((handler) => typeof handler === 'function'),
};

export const connectRules: Record<keyof ConnectOptions, Rule> = {
  secret: {
    wanted: `text of ${limits.minSecretChars} characters or more, or a list of such; \`weftnet secret\` makes one`,
    accepts: (value) => (Array.isArray(value) ? value.length > 0 && value.every(isSecret) : isSecret(value)),
  },
  seeds: {
    wanted: 'a list of addresses to connect to, each host:port or [ipv6]:port',
    accepts: (value) => Array.isArray(value) && value.every((seed) => isReachable(seed, 1)),
  },
  zone: {
    wanted: `text of 1 to ${limits.maxNameBytes} bytes`,
    accepts: (value) => isText(value) && Buffer.byteLength(value) <= limits.maxNameBytes,
  },
  onWaiting: callable,
  logger: {
    wanted: 'a logger with the methods debug, info, warn and error',
    accepts: (value) => hasMethods(value, 'debug', 'info', 'warn', 'error'),
  },
  signal: { wanted: 'an AbortSignal', accepts: (value) => hasMethods(value, 'addEventListener', 'throwIfAborted') },
  timeoutMs: { wanted: 'a number above 0', accepts: (value) => typeof value === 'number' && value > 0 },
};

export const nodeRules: Record<keyof NodeOptions, Rule> = {
  ...connectRules,
  listen: {
    wanted: 'host:port or [ipv6]:port, such as 0.0.0.0:7946',
    accepts: (value) => isText(value) && readAddress(value) !== undefined,
  },
  advertise: {
    wanted: 'the host:port at which other nodes reach this one, and never a wildcard such as 0.0.0.0',
    accepts: (value) => isReachable(value, 0),
  },
  expect: count,
  handlers,
  dataDir: {
    wanted: 'the path of a folder, or null to keep everything in memory',
    accepts: (value) => value === null || isText(value),
  },
  local: { wanted: 'true or false', accepts: (value) => typeof value === 'boolean' },
  fileQuotaBytes: {
    wanted: 'a whole number of bytes, 0 or more',
    accepts: (value) => Number.isSafeInteger(value) && (value as number) >= 0,
  },
};

export function invalid(message: string): WeftnetError {
  return new WeftnetError('INVALID_ARGUMENT', message);
}

/** The message never repeats the value, which may be a secret in the wrong place. */
export function checkValue(value: unknown, rule: Rule, label: string): void {
  if (value !== undefined && !rule.accepts(value)) throw invalid(`${label} must be ${rule.wanted}.`);
}

/** `source` names where the options came from, such as a function or a file. */
export function checkOptions(options: unknown, rules: Record<string, Rule>, source: string): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalid(`The options of ${source} must be an object.`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (Object.hasOwn(rules, name)) checkValue(value, rules[name] as Rule, `The option \`${name}\` of ${source}`);
    else if (value !== undefined) {
      throw invalid(`${source} has no option \`${name}\`. Its options are ${Object.keys(rules).join(', ')}.`);
    }
  }
}
