import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { createServer } from 'node:tls';
import { formatAddress, parseAddress } from '../core/address.ts';
import { messageOf, WeftnetError } from '../core/errors.ts';
import type { Listener } from '../core/ports.ts';
import { SocketConnection } from './socket-connection.ts';
import { codeOf } from './system-error.ts';
import { type PresharedKey, tlsSettings } from './tls-keys.ts';

/** For the whole handshake. Node's own limit is on silence, which a byte now and then would put off for ever. */
const handshakeMs = 4000;
/** Each costs some 45 KB, and needs no secret. */
export const maxHandshakes = 256;

/** Connections that have not shown the key yet. When full it drops the oldest, so that silent ones lock nobody out. */
class Handshakes {
  private readonly pending = new Map<string, { socket: Socket; timer: NodeJS.Timeout }>();

  begin(socket: Socket): void {
    const ends = endsOf(socket);
    this.drop(ends);
    if (this.pending.size >= maxHandshakes) this.drop(this.pending.keys().next().value as string);
    this.pending.set(ends, { socket, timer: setTimeout(() => this.drop(ends), handshakeMs) });
    socket.once('close', () => {
      if (this.pending.get(ends)?.socket === socket) this.forget(ends);
    });
  }

  /** False if it was dropped meanwhile. */
  finish(secured: Socket): boolean {
    return this.forget(endsOf(secured));
  }

  dropAll(): void {
    for (const ends of this.pending.keys()) this.drop(ends);
  }

  private drop(ends: string): void {
    this.pending.get(ends)?.socket.destroy();
    this.forget(ends);
  }

  private forget(ends: string): boolean {
    clearTimeout(this.pending.get(ends)?.timer);
    return this.pending.delete(ends);
  }
}

/** Node offers no other link between a secured socket and the plain one under it. */
function endsOf(socket: Socket): string {
  return `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;
}

const bindFailures: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Stop what uses it, or set `listen` to another port; 0 picks a free one',
  EADDRNOTAVAIL:
    'it is not an address of this machine. Listen on 0.0.0.0, and set `advertise` to the address that others use',
  EAFNOSUPPORT: 'this machine has no IPv6. Set `listen` to an IPv4 address',
  EACCES: 'this user may not open that port. Set `listen` to a port above 1023',
  ENOTFOUND: 'the name does not resolve. Set `listen` to an address of this machine, or to 0.0.0.0',
};

export async function listenTls(
  address: string,
  keys: readonly PresharedKey[],
  accept: (connection: SocketConnection) => void,
): Promise<Listener> {
  const handshakes = new Handshakes();
  const server = createServer({
    ...tlsSettings,
    noDelay: true,
    pskCallback: (_socket, identity) => keys.find((key) => key.identity === identity)?.psk ?? null,
  });
  server.on('connection', (socket: Socket) => handshakes.begin(socket));
  server.on('tlsClientError', (_error, socket) => socket.destroy());
  server.on('secureConnection', (socket) => {
    const connection = new SocketConnection(socket);
    if (handshakes.finish(socket)) accept(connection);
    else socket.destroy();
  });
  // A failed accept, as when the process is out of file descriptors, costs that connection alone.
  server.on('error', () => {});
  // Without `exclusive`, `cluster` would deal one port's connections out to all of its workers.
  const listening = once(server.listen({ ...parseAddress(address), exclusive: true }), 'listening');
  await listening.catch((cause) => {
    const why = bindFailures[codeOf(cause)] ?? messageOf(cause);
    throw new WeftnetError('INVALID_ARGUMENT', `Cannot listen on ${address}: ${why}.`, { cause });
  });
  const bound = server.address() as AddressInfo;
  return {
    address: formatAddress({ host: bound.address, port: bound.port }),
    async close() {
      // The port is free at once. The callback would wait for the accepted connections, which have other owners.
      server.close();
      handshakes.dropAll();
    },
  };
}
