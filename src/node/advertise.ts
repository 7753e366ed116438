import { type Address, formatAddress, isLoopback, isWildcard, parseAddress } from '../core/address.ts';
import type { Transport } from '../core/ports.ts';
import type { Routes } from '../platform/routes.ts';
import { invalid } from './option-rules.ts';

export interface Whereabouts {
  readonly advertise?: string;
  readonly seeds: readonly string[];
  readonly transport: Pick<Transport, 'resolve'>;
  readonly routes: Routes;
}

const isIpv4 = (host: string): boolean => !host.includes(':');

/** The address to give to other nodes. It fails rather than guess, since a wrong one shows only as a silent node. */
export async function addressToAdvertise(bound: string, whereabouts: Whereabouts): Promise<string> {
  const { advertise, seeds, transport, routes } = whereabouts;
  const { host, port } = parseAddress(bound);
  if (advertise !== undefined) {
    const given = parseAddress(advertise, 0);
    return formatAddress({ host: given.host, port: given.port || port });
  }
  if (!isWildcard(host) && !isLoopback(host)) return bound;
  const resolved = await Promise.all(seeds.map((seed) => transport.resolve(seed)));
  const outside = resolved
    .flat()
    .map((seed) => parseAddress(seed))
    .filter((seed) => !isLoopback(seed.host));
  if (isLoopback(host)) {
    const remote = outside.find((seed) => !routes.externalHosts().includes(seed.host));
    if (!remote) return bound;
    throw invalid(
      `This node listens on ${bound}, which its seed ${formatAddress(remote)} on another machine cannot reach. ` +
        `Set \`listen\` to 0.0.0.0:${port}, or set \`advertise\` if a proxy leads here.`,
    );
  }
  const allOnLoopback = seeds.length > 0 && outside.length === 0 && resolved.every((found) => found.length > 0);
  const chosen = allOnLoopback ? undefined : await externalHost(bound, outside, routes);
  return formatAddress({ host: chosen ?? loopbackHost(host, resolved.flat()), port });
}

/** Nothing if the machine has only loopback. A socket on `::` takes IPv4 too. */
async function externalHost(bound: string, seeds: Address[], routes: Routes): Promise<string | undefined> {
  const served = (host: string): boolean => isIpv4(host) || bound.startsWith('[');
  for (const seed of seeds.filter(({ host }) => served(host))) {
    const host = await routes.localHostToward(seed);
    if (host) return host;
  }
  const hosts = routes.externalHosts().filter(served);
  const candidates = hosts.some(isIpv4) ? hosts.filter(isIpv4) : hosts;
  if (candidates.length <= 1) return candidates[0];
  throw invalid(
    `This node listens on ${bound}, and the machine has several addresses: ${candidates.join(', ')}. ` +
      'Set `advertise` to the one at which other nodes reach it.',
  );
}

function loopbackHost(boundHost: string, seeds: string[]): string {
  return !isIpv4(boundHost) && seeds.some((seed) => seed.startsWith('[')) ? '::1' : '127.0.0.1';
}
