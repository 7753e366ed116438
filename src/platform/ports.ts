import type { Clock, Random, Transport } from '../core/ports.ts';
import { realClock } from './clock.ts';
import { realRandom } from './random.ts';
import { TlsTransport } from './tls-transport.ts';

/** The real ports, but for storage, which a client must not pay to load. */
export function realPorts(secrets: readonly string[]): { clock: Clock; random: Random; transport: Transport } {
  return { clock: realClock, random: realRandom, transport: new TlsTransport(secrets) };
}
