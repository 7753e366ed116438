import { invalid } from '../../node/option-rules.ts';
import { choice, type Endpoint, endpoint, text, timeoutMs, waitOf } from '../endpoint.ts';
import { overviewOf } from '../overview.ts';
import { traceChord, traceSkipGraph, traceTapestry } from '../traces.ts';

const status = endpoint({
  id: 'status',
  method: 'get',
  path: '/v1/status',
  summary: 'The health of the whole mesh, and what each member holds. It asks every node.',
  answers: { 200: ['The status.', { 'application/json': 'Status' }] },
  handle: async (exchange) => exchange.json(200, await exchange.site.status()),
});

const overview = endpoint({
  id: 'overview',
  method: 'get',
  path: '/v1/overview',
  summary: 'What the status page draws: the status, and who leads each stretch of the ring.',
  answers: { 200: ['The overview.', { 'application/json': 'Overview' }] },
  handle: async (exchange) => exchange.json(200, await overviewOf(exchange.site)),
});

const lookup = endpoint({
  id: 'lookup',
  method: 'get',
  path: '/v1/lookup/{key}',
  summary: "A key's owner at this moment.",
  query: { timeoutMs },
  answers: { 200: ['The owner and its fence.', { 'application/json': 'Lookup' }] },
  handle: async (exchange, { key }, query) =>
    exchange.json(200, await exchange.site.node.lookup(key, waitOf(exchange, query))),
});

const tracers = { chord: traceChord, tapestry: traceTapestry, 'skip-graph': traceSkipGraph };

const trace = endpoint({
  id: 'trace',
  method: 'get',
  path: '/v1/trace',
  summary: 'Look a key up from this node, with no cache, and report every hop.',
  query: {
    overlay: choice(['chord', 'tapestry', 'skip-graph'], 'Default: chord.'),
    key: text("Needed. For Tapestry, an object's name or a file's id."),
    name: text('The ordered collection, for the skip graph.'),
  },
  answers: { 200: ['The route.', { 'application/json': 'Trace' }] },
  async handle(exchange, _, { overlay = 'chord', key, name = '' }) {
    if (!key) throw invalid('Give the parameter "key".');
    exchange.json(200, await tracers[overlay](exchange.site.node, key, waitOf(exchange, {}), name));
  },
});

export const meshEndpoints: Endpoint[] = [status, overview, lookup, trace];
