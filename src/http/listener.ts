import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { formatAddress, parseAddress } from '../core/address.ts';
import { messageOf } from '../core/errors.ts';
import { invalid } from '../node/option-rules.ts';
import type { WeftnetNode } from '../node/types.ts';
import { requestListener } from './app.ts';
import { type Site, siteOf } from './site.ts';
import { tokenInEnvironment } from './token.ts';

const defaultPort = 7947;
/** How long `close` waits for running requests before it cuts them off. */
const graceMs = 3000;
/** An upload may take any time, so the limit is on silence instead. */
const silenceMs = 120_000;
/** Longer than load balancers keep an idle connection, so that they never reuse one as it closes. */
const keepAliveMs = 65_000;
/** Opening one needs no token, and the mesh and its database need file descriptors too. */
const maxConnections = 8192;
/** Node starts on every request that a connection has sent, however few of the answers have been read. */
export const maxPipelined = 64;

/** The HTTP port. It opens before there is a node, so that `/livez` answers while that is joining. */
export class Listener {
  address = '';
  private readonly server = createServer({ requestTimeout: 0, headersTimeout: 30_000, keepAliveTimeout: keepAliveMs });
  private readonly closing = new AbortController();
  private closed: Promise<void> | undefined;
  private site: Site | undefined;

  private constructor(private readonly token: string | undefined) {
    const { signal } = this.closing;
    const answer = requestListener(() => this.site, signal);
    const unanswered = new WeakMap<Socket, number>();
    const count = (socket: Socket, change: number): unknown =>
      unanswered.set(socket, (unanswered.get(socket) ?? 0) + change);
    const onRequest = (incoming: IncomingMessage, outgoing: ServerResponse): void => {
      const { socket } = incoming;
      // A refusal would wait in memory behind the other answers.
      if (unanswered.get(socket) === maxPipelined) return void socket.destroy();
      count(socket, 1);
      outgoing.once('close', () => {
        count(socket, -1);
        if (signal.aborted) this.server.closeIdleConnections();
      });
      answer(incoming, outgoing);
    };
    this.server.maxConnections = maxConnections;
    // With a listener for `checkContinue`, a body that will be refused is never asked for.
    this.server.setTimeout(silenceMs).on('request', onRequest).on('checkContinue', onRequest);
  }

  static async open({ listen = '127.0.0.1', token }: { listen?: string; token?: string }): Promise<Listener> {
    const listener = new Listener(token ?? tokenInEnvironment());
    const { server } = listener;
    await once(server.listen(parseAddress(listen, defaultPort)), 'listening').catch((error: unknown) => {
      throw invalid(`Cannot serve HTTP at ${listen}: ${messageOf(error)}. Choose another address.`);
    });
    // Running out of file descriptors fails one connection, and must not end the host process.
    server.on('error', (err) =>
      listener.site?.node.runtime.logger.warn({ err }, 'Could not accept an HTTP connection'),
    );
    const { address, port } = server.address() as AddressInfo;
    listener.address = formatAddress({ host: address, port });
    return listener;
  }

  async attach(node: Pick<WeftnetNode, 'closed'>): Promise<void> {
    try {
      this.site = siteOf(node, this.token);
    } catch (error) {
      await this.close();
      throw error;
    }
    void node.closed.then(() => this.close());
  }

  close(): Promise<void> {
    this.closed ??= new Promise((resolve) => {
      const timer = setTimeout(() => this.server.closeAllConnections(), graceMs);
      this.closing.abort();
      this.server.close(() => {
        clearTimeout(timer);
        this.site?.metrics.stop();
        resolve();
      });
    });
    return this.closed;
  }
}
