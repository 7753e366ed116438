import type { Clock, Random, Transport } from '../core/ports.ts';
import { realClock } from './clock.ts';
import { realRandom } from './random.ts';
import { deriveHttpToken } from './tls-keys.ts';
import { TlsTransport } from './tls-transport.ts';
import type { Traffic } from './traffic.ts';

/** What the HTTP server needs from a node's real ports. A simulated node has none. */
export interface ForHttp {
  readonly traffic: Traffic;
  /** One for each secret, the preferred first. */
  tokens(): string[];
}

/** The real ports, but for storage, which a client must not pay to load. */
export function realPorts(secrets: readonly string[]): {
  clock: Clock;
  random: Random;
  transport: Transport;
  forHttp: ForHttp;
} {
  const transport = new TlsTransport(secrets);
  const forHttp = { traffic: transport.traffic, tokens: () => secrets.map(deriveHttpToken) };
  return { clock: realClock, random: realRandom, transport, forHttp };
}
