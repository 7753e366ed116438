import { formatAddress, parseAddress } from '../core/address.ts';
import { silentLogger } from '../core/tasks.ts';
import type { Surroundings } from '../platform/surroundings.ts';
import { checkOptions, connectRules, invalid, nodeRules } from './option-rules.ts';
import { OptionSources } from './option-sources.ts';
import type { ClientSettings } from './settings.ts';
import type { ConnectOptions, NodeOptions } from './types.ts';

export interface ClientConfig {
  /** Kept apart from the settings, which go on to parts that log. */
  readonly secrets: readonly string[];
  readonly seeds: readonly string[];
  readonly settings: ClientSettings;
}

export interface NodeConfig
  extends ClientConfig,
    Readonly<Pick<NodeOptions, 'advertise' | 'expect' | 'zone' | 'fileQuotaBytes' | 'handlers'>> {
  readonly listen: string;
  readonly dataDir: string | null;
  readonly local: boolean;
}

export function clientConfig(options: ConnectOptions, surroundings: Surroundings): ClientConfig {
  checkOptions(options, connectRules, 'connect');
  const config = commonConfig(options, new OptionSources(options, surroundings));
  if (config.seeds.length > 0) return config;
  throw invalid(
    'No seeds are set. Give the host:port of a running node in `seeds` or WEFTNET_SEEDS, or run `weftnet dev`.',
  );
}

export function nodeConfig(options: NodeOptions, surroundings: Surroundings): NodeConfig {
  checkOptions(options, nodeRules, 'createNode');
  const sources = new OptionSources(options, surroundings);
  const local = sources.get('local') ?? false;
  const dataDir = sources.get('dataDir');
  if (local && dataDir === null) throw invalid('`local` finds siblings by their folder, so `dataDir` cannot be null.');
  const common = commonConfig(options, sources);
  // Workers share a disk, so in a wider mesh they must not hold all the copies of a shard.
  const ownZone = local && common.seeds.length > 0 ? surroundings.machineName() : undefined;
  return {
    ...common,
    listen: formatAddress(parseAddress(sources.get('listen') ?? '127.0.0.1', local ? 0 : undefined)),
    advertise: sources.get('advertise'),
    expect: sources.get('expect'),
    zone: sources.get('zone') ?? ownZone,
    fileQuotaBytes: sources.get('fileQuotaBytes'),
    handlers: options.handlers,
    dataDir: dataDir === undefined ? './weftnet-data' : dataDir,
    local,
  };
}

function commonConfig(options: ConnectOptions, sources: OptionSources): ClientConfig {
  const secret = sources.get('secret');
  if (secret === undefined) {
    throw invalid(
      'No secret is set. Make one with `weftnet secret` and give it in `secret` or WEFTNET_SECRET, or run `weftnet dev`.',
    );
  }
  const seeds = [...new Set(sources.get('seeds')?.map((seed) => formatAddress(parseAddress(seed))))];
  const { logger = silentLogger, onWaiting, signal, timeoutMs } = options;
  return {
    // A secret read from a file must be the same with its line break as without.
    secrets: [secret].flat().map((text) => text.trim()),
    seeds,
    settings: { seeds: () => seeds, zone: sources.getWithoutFile('zone'), logger, onWaiting, signal, timeoutMs },
  };
}
