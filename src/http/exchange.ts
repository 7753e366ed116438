import { once, setMaxListeners } from 'node:events';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { WeftnetError } from '../core/errors.ts';
import { toJson } from '../node/json-form.ts';
import { invalid } from '../node/option-rules.ts';
import { failureOf, headersByStatus, statusOf } from './failures.ts';
import type { Site } from './site.ts';

/** Whatever was stored, a browser takes it for data and runs none of it. */
const inert: OutgoingHttpHeaders = {
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'; sandbox",
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

const signals = new WeakMap<Socket, AbortSignal>();

/** By socket, since a pipelined request that still waits for its turn hears nothing when the connection drops. */
function signalOf(socket: Socket): AbortSignal {
  const known = signals.get(socket);
  if (known) return known;
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  socket.once('close', () => controller.abort());
  signals.set(socket, controller.signal);
  return controller.signal;
}

const percentEncoded = (byte: string): string => `%${byte.charCodeAt(0).toString(16)}`;

/**
 * One request and its answer. It writes to Node's response itself: a web `Response` can neither fail halfway without
 * the adapter printing, nor wait for the first part of a stream before it settles on a status.
 */
export class Exchange {
  /** These two are still percent-encoded. */
  readonly path: string;
  readonly search: string;
  /** Aborts when the connection drops. */
  readonly signal: AbortSignal;
  /** The pattern that the path matched, for the metrics. */
  route = '';
  private readonly startedAt = performance.now();

  constructor(
    readonly incoming: IncomingMessage,
    readonly outgoing: ServerResponse,
    private readonly joined: Site | undefined,
    /** Aborts as the server closes. */
    readonly closing: AbortSignal,
  ) {
    // A request that was meant for a proxy names the scheme and the host too, and a server must take it.
    const target = (incoming.url as string).replace(/^https?:\/\/[^/?]*/i, '');
    const [path, ...rest] = target.replace(/[\x80-\xff]/g, percentEncoded).split('?');
    this.path = path || '/';
    this.search = rest.join('?');
    this.signal = signalOf(incoming.socket);
  }

  get site(): Site {
    if (this.joined) return this.joined;
    throw new WeftnetError('UNAVAILABLE', 'This node is still joining its mesh. Its log says what it is waiting for.');
  }

  /** The usual decoders let bad escapes through, or turn them into U+FFFD, and so would give two keys one record. */
  checkTarget(): void {
    try {
      decodeURIComponent(`${this.path}?${this.search}`);
    } catch {
      throw invalid('The URL must be percent-encoded UTF-8. Write a percent sign as %25.');
    }
  }

  /** Leaving the loop keeps the connection, so that a refusal can still be sent. */
  body(): AsyncIterable<Buffer> {
    const { expect, 'content-range': range, 'content-encoding': coding = 'identity' } = this.incoming.headers;
    // Either would be stored as if it were the whole, plain value.
    if (range !== undefined) throw invalid('A part cannot be stored. Send the whole body, without Content-Range.');
    if (!/^(?:identity)?$/i.test(coding))
      throw invalid('Send the body as it is to be stored, without Content-Encoding.');
    if (expect) this.outgoing.writeContinue();
    return this.incoming.iterator({ destroyOnReturn: false });
  }

  send(status: number, headers: OutgoingHttpHeaders, body?: Uint8Array | string): void {
    const length = body === undefined ? {} : { 'content-length': Buffer.byteLength(body) };
    this.begin(status, { ...headers, ...length }).end(body);
  }

  json(status: number, value: unknown, headers?: OutgoingHttpHeaders): void {
    this.send(status, { 'content-type': 'application/json', ...headers }, `${toJson(value)}\n`);
  }

  /** Takes each part once the reader has room. A failure before the first still gets its own status. */
  async stream(
    status: number,
    headers: OutgoingHttpHeaders,
    parts: () => AsyncIterable<Uint8Array | string>,
  ): Promise<void> {
    const { outgoing, signal } = this;
    if (this.incoming.method !== 'HEAD') {
      for await (const part of parts()) {
        if (!outgoing.headersSent) this.begin(status, headers);
        if (!outgoing.write(part)) await once(outgoing, 'drain', { signal });
      }
    }
    if (outgoing.headersSent) outgoing.end();
    else this.send(status, headers);
  }

  /** Sends JSON Lines. If it fails halfway, the last of them says why. */
  lines(items: AsyncIterable<unknown> | Iterable<unknown>): Promise<void> {
    const { outgoing } = this;
    return this.stream(200, { 'content-type': 'application/x-ndjson' }, async function* () {
      try {
        for await (const item of items) yield `${toJson(item)}\n`;
      } catch (error) {
        if (outgoing.headersSent) yield `${toJson({ error: failureOf(error) })}\n`;
        throw error;
      }
    });
  }

  fail(error: unknown): void {
    const { socket } = this.incoming;
    if (socket.destroyed) return;
    const status = statusOf(error);
    if (status === 500) this.joined?.node.runtime.logger.error({ err: error }, 'An HTTP request failed');
    // An answer that breaks off must not pass for a whole one.
    if (this.outgoing.headersSent) this.outgoing.write('', () => socket.destroySoon());
    else this.json(status, failureOf(error), headersByStatus[status]);
  }

  private begin(status: number, headers: OutgoingHttpHeaders): ServerResponse {
    this.joined?.metrics.answered(
      this.incoming.method as string,
      this.route,
      status,
      performance.now() - this.startedAt,
    );
    return this.outgoing.writeHead(status, { ...inert, ...headers });
  }
}
