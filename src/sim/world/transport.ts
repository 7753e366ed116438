import { defaultPort, formatAddress, isWildcard, parseAddress, readAddress } from '../../core/address.ts';
import { WeftnetError } from '../../core/errors.ts';
import type { Connection, Listener, Transport } from '../../core/ports.ts';
import { type Endpoint, SimConnection } from './connection.ts';
import type { Life } from './life.ts';
import type { Network, Station } from './network.ts';

type Outcome = SimConnection | WeftnetError;

/** One process's sockets. */
export class SimTransport implements Transport, Endpoint {
  readonly connections = new Set<SimConnection>();
  private readonly listeners = new Map<number, (connection: Connection) => void>();

  constructor(
    readonly network: Network,
    readonly station: Station,
    readonly life: Life,
  ) {}

  async listen(address: string, accept: (connection: Connection) => void): Promise<Listener> {
    const { host, port: asked } = parseAddress(address);
    const refusal = (cause: string): Error =>
      new WeftnetError('INVALID_ARGUMENT', `Cannot listen on ${address}: ${cause}.`);
    if (host !== this.station.host && !isWildcard(host)) throw refusal('it is not an address of this machine');
    if (this.listeners.has(asked)) throw refusal('the port is in use');
    const port = asked || Math.max(defaultPort, ...this.listeners.keys()) + 1;
    this.listeners.set(port, accept);
    return {
      address: formatAddress({ host, port }),
      close: async () => {
        if (this.listeners.get(port) === accept) this.listeners.delete(port);
      },
    };
  }

  connect(address: string, signal: AbortSignal): Promise<Connection> {
    return new Promise((resolve, reject) => {
      const target = readAddress(address);
      const giveUp = (): void => reject(unreachable(address, 'no answer'));
      if (!target || signal.aborted) return giveUp();
      signal.addEventListener('abort', giveUp, { once: true });
      const host = this.network.names.get(target.host)?.[0] ?? target.host;
      this.handshake(host, target.port, (outcome) => {
        signal.removeEventListener('abort', giveUp);
        if (outcome instanceof WeftnetError) reject(outcome);
        else if (signal.aborted) outcome.close();
        else resolve(outcome);
      });
    });
  }

  async resolve(seed: string): Promise<string[]> {
    const address = readAddress(seed);
    if (!address) return [];
    const { host, port } = address;
    const literal = this.network.stations.has(host) || /^[\d.]+$|:/.test(host);
    const hosts = this.network.names.get(host) ?? (literal ? [host] : []);
    return hosts.map((found) => formatAddress({ host: found, port }));
  }

  /** Never calls `done` if the other machine is off, or either direction is blocked. */
  private handshake(host: string, port: number, done: (outcome: Outcome) => void): void {
    const { network, life, station } = this;
    const answer = (outcome: Outcome): void => life.io(network.delayMs(host, station.host), () => done(outcome));
    const address = formatAddress({ host, port });
    const reach = (): void => {
      const server = network.stations.get(host)?.transport;
      if (!server || !life.alive) return;
      if (network.isBlocked(station.host, host) || network.isBlocked(host, station.host)) return;
      const accept = server.life.alive && server.listeners.get(port);
      if (!accept) answer(unreachable(address, 'the connection was refused'));
      else if (server.life.paused) server.life.enter(reach);
      else if (server.station.secret !== station.secret) {
        answer(new WeftnetError('UNAUTHORIZED', `${address} has another secret. Give every node and client the same.`));
      } else {
        const [near, far] = SimConnection.pair(this, server);
        answer(near);
        accept(far);
      }
    };
    network.scheduler.after(network.delayMs(station.host, host), reach);
  }
}

function unreachable(address: string, cause: string): WeftnetError {
  return new WeftnetError('UNAVAILABLE', `Cannot reach ${address}: ${cause}.`);
}
