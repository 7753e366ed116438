import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, createSecureContext, type TLSSocket } from 'node:tls';
import { formatAddress, parseAddress } from '../core/address.ts';
import { hasCode, messageOf, WeftnetError } from '../core/errors.ts';
import type { Connection, Listener, Transport } from '../core/ports.ts';
import { SocketConnection } from './socket-connection.ts';
import { codeOf } from './system-error.ts';
import { deriveKey, type PresharedKey, tlsSettings } from './tls-keys.ts';
import { listenTls } from './tls-listener.ts';
import { Traffic } from './traffic.ts';

/** TLS 1.3 with a pre-shared key. While rotating, it accepts every secret and offers them in order. */
export class TlsTransport implements Transport {
  readonly traffic = new Traffic();
  private readonly keys: readonly PresharedKey[];
  private readonly secureContext = createSecureContext(tlsSettings);

  constructor(secrets: readonly string[]) {
    this.keys = secrets.map(deriveKey);
  }

  listen(address: string, accept: (connection: Connection) => void): Promise<Listener> {
    return listenTls(address, this.keys, (connection) => {
      this.traffic.count(connection.socket);
      accept(connection);
    });
  }

  async connect(address: string, signal: AbortSignal): Promise<Connection> {
    let refusal: unknown;
    for (const key of this.keys) {
      try {
        return await this.connectWith(key, address, signal);
      } catch (error) {
        if (!hasCode(error, 'UNAUTHORIZED')) throw error;
        refusal = error;
      }
    }
    throw refusal;
  }

  async resolve(seed: string): Promise<string[]> {
    try {
      const { host, port } = parseAddress(seed);
      const found = await lookup(host, { all: true });
      return [...new Set(found.map(({ address }) => formatAddress({ host: address, port })))];
    } catch {
      return [];
    }
  }

  private async connectWith(key: PresharedKey, address: string, signal: AbortSignal): Promise<Connection> {
    let socket: TLSSocket | undefined;
    try {
      signal.throwIfAborted();
      socket = connect({
        ...parseAddress(address),
        secureContext: this.secureContext,
        pskCallback: () => key,
        // Set here, so that NODE_TLS_REJECT_UNAUTHORIZED=0 cannot let an impostor in.
        rejectUnauthorized: true,
        checkServerIdentity: (_host, certificate) => (certificate.raw ? new Error('It has a certificate') : undefined),
      });
      socket.setNoDelay(true).on('error', () => {});
      await once(socket, 'secureConnect', { signal });
      this.traffic.count(socket);
      return new SocketConnection(socket);
    } catch (error) {
      socket?.destroy();
      throw connectFailure(address, error, Boolean(socket?.authorizationError));
    }
  }
}

const networkFailures: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was reset',
  ENOTFOUND: 'the name does not resolve',
  ABORT_ERR: 'no answer',
  ERR_SSL_WRONG_VERSION_NUMBER: 'what listens there is not a Weftnet node',
};

function connectFailure(address: string, cause: unknown, showedCertificate: boolean): WeftnetError {
  const code = codeOf(cause);
  if (showedCertificate) {
    const message = `${address} showed a certificate instead of the secret, so it is not a Weftnet node. Check the address.`;
    return new WeftnetError('UNAUTHORIZED', message, { cause });
  }
  // A server that does not know the key has no certificate to fall back on, and says so with this alert.
  if (code.endsWith('ALERT_HANDSHAKE_FAILURE')) {
    const message = `${address} has another secret. Give every node and client the same.`;
    return new WeftnetError('UNAUTHORIZED', message, { cause });
  }
  const why = networkFailures[code] ?? (code || messageOf(cause));
  return new WeftnetError('UNAVAILABLE', `Cannot reach ${address}: ${why}.`, { cause });
}
