import type { IncomingMessage, ServerResponse } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { type Context, Hono } from 'hono';
import { WeftnetError } from '../core/errors.ts';
import { type Endpoint, queryFor } from './endpoint.ts';
import { fileEndpoints } from './endpoints/files.ts';
import { healthEndpoints } from './endpoints/health.ts';
import { meshEndpoints } from './endpoints/mesh.ts';
import { pageEndpoints } from './endpoints/page.ts';
import { recordEndpoints } from './endpoints/records.ts';
import { Exchange } from './exchange.ts';
import { withDescription } from './openapi.ts';
import type { Site } from './site.ts';

type Env = { Bindings: { exchange: Exchange } };

const api = withDescription([...recordEndpoints, ...fileEndpoints, ...meshEndpoints, ...healthEndpoints]);
const endpoints = [...api, ...pageEndpoints];

const patternOf = (path: string): string => path.replace(/\{(\w+)\}/g, ':$1').replace(':key', ':key{.+}');

function authorize({ site, incoming }: Exchange): void {
  if (site.admits(incoming.headers.authorization)) return;
  const message =
    'Send "Authorization: Bearer <token>". The token is WEFTNET_HTTP_TOKEN, or what `weftnet token` prints.';
  throw new WeftnetError('UNAUTHORIZED', message);
}

function handlerFor(route: string, run: (exchange: Exchange, context: Context<Env>) => unknown) {
  return async (context: Context<Env>): Promise<Response> => {
    const { exchange } = context.env;
    exchange.route = route;
    try {
      await run(exchange, context);
    } catch (error) {
      exchange.fail(error);
    }
    return RESPONSE_ALREADY_SENT;
  };
}

function answer(endpoint: Endpoint, exchange: Exchange, { req }: Context<Env>): unknown {
  if (!endpoint.isPublic) authorize(exchange);
  exchange.checkTarget();
  return endpoint.handle(exchange, req.param(), queryFor(endpoint, exchange.search));
}

function refuseMethod(path: string, exchange: Exchange): void {
  const methods = endpoints.filter((one) => one.path === path).map(({ method }) => method.toUpperCase());
  const allow = methods.join(', ').replace('GET', 'GET, HEAD');
  exchange.json(405, { code: 'INVALID_ARGUMENT', message: `${path} takes ${allow}.` }, { allow });
}

function refusePath(exchange: Exchange): never {
  authorize(exchange);
  throw new WeftnetError('NOT_FOUND', 'There is no such path. /v1/openapi.json lists them.');
}

function newApp(): Hono<Env> {
  const app = new Hono<Env>({ getPath: (_, options) => options?.env?.exchange.path as string });
  for (const endpoint of endpoints) {
    const { method, path } = endpoint;
    app[method](patternOf(path), handlerFor(path, answer.bind(undefined, endpoint)));
  }
  for (const path of new Set(endpoints.map(({ path }) => path))) {
    app.all(patternOf(path), handlerFor(path, refuseMethod.bind(undefined, path)));
  }
  return app.notFound(handlerFor('other', refusePath));
}

export function requestListener(
  site: () => Site | undefined,
  closing: AbortSignal,
): (incoming: IncomingMessage, outgoing: ServerResponse) => void {
  const app = newApp();
  const exchanges = new WeakMap<object, Exchange>();
  const listener = getRequestListener(
    (request, { incoming }) => app.fetch(request, { exchange: exchanges.get(incoming) }),
    {
      hostname: 'localhost',
      // The globals belong to the host process.
      overrideGlobalObjects: false,
    },
  );
  return (incoming, outgoing) => {
    exchanges.set(incoming, new Exchange(incoming, outgoing, site(), closing));
    // Parsing it as a URL would resolve the dots and backslashes in a key, so routes go by the exchange's own path.
    incoming.url = '/';
    void listener(incoming, outgoing);
  };
}
