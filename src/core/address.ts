import { WeftnetError } from './errors.ts';

export const defaultPort = 7946;

export interface Address {
  /** A name or an IP address, without brackets. */
  readonly host: string;
  readonly port: number;
}

const shape = /^(?:\[(?<ipv6>[\da-f.]*:[\da-f:.]+(?:%[\w.-]+)?)\]|(?<name>(?!\d+(?::|$))[\w.-]+))(?::(?<port>\d+))?$/i;

/** Reads `host:port`, `[ipv6]:port`, or either without its port. Gives nothing for any other text. */
export function readAddress(text: string, portIfNone = defaultPort): Address | undefined {
  const parts = shape.exec(text)?.groups;
  const port = Number(parts?.port ?? portIfNone);
  return parts && port <= 65_535 ? { host: (parts.ipv6 ?? parts.name) as string, port } : undefined;
}

export function parseAddress(text: string, portIfNone = defaultPort): Address {
  const address = readAddress(text, portIfNone);
  if (address) return address;
  throw new WeftnetError('INVALID_ARGUMENT', `"${text}" is not an address. Write host:port, or [::1]:port for IPv6.`);
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Whether the host means "every interface": good to listen on, and useless to connect to. */
export function isWildcard(host: string): boolean {
  return /^(?:::ffff:)?[0:.]+$/i.test(host);
}

export function isLoopback(host: string): boolean {
  return host === '::1' || /^127(?:\.\d+){3}$/.test(host);
}
