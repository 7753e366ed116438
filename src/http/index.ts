import { checkOptions, nodeRules } from '../node/option-rules.ts';
import type { Handlers, WeftnetNode } from '../node/types.ts';
import { Listener } from './listener.ts';
import { tokenRule } from './token.ts';

export interface HttpOptions {
  /** Default `127.0.0.1:7947`. Port 0 picks a free one. */
  listen?: string;
  /** What callers show as `Authorization: Bearer`. Default: `WEFTNET_HTTP_TOKEN`, or else what `weftnet token` prints. */
  token?: string;
}

export interface HttpServer extends AsyncDisposable {
  /** `host:port`, as bound. */
  readonly address: string;
  /** Ends watches, and gives other requests a moment to finish. The node goes on. */
  close(): Promise<void>;
}

/** Serves the HTTP API, the metrics and the status page, until it or the node is closed. */
export async function serveHttp<H extends Handlers>(
  node: WeftnetNode<H>,
  options: HttpOptions = {},
): Promise<HttpServer> {
  checkOptions(options, { listen: nodeRules.listen, token: tokenRule }, 'serveHttp');
  const listener = await Listener.open(options);
  await listener.attach(node);
  const close = (): Promise<void> => listener.close();
  return { address: listener.address, close, [Symbol.asyncDispose]: close };
}
