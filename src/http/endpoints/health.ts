import { WeftnetError } from '../../core/errors.ts';
import { type Endpoint, endpoint, flag } from '../endpoint.ts';
import type { Site } from '../site.ts';

const ok = { 'content-type': 'text/plain; charset=utf-8' };

/** These answers are public, so they name no address. */
async function requireServing(site: Site): Promise<void> {
  if (await site.canServe()) return;
  throw new WeftnetError(
    'UNAVAILABLE',
    'This node is closing, or reaches no majority of the nodes that hold the data.',
  );
}

async function requireAllCopies(site: Site): Promise<void> {
  const { unavailable, underReplicated, underReplicatedFiles } = await site.status();
  if (unavailable + underReplicated + underReplicatedFiles === 0) return;
  const shards = `Shards that cannot serve: ${unavailable}. Shards that lack a copy: ${underReplicated}.`;
  throw new WeftnetError('UNAVAILABLE', `Stop no node yet. ${shards} Files that lack one: ${underReplicatedFiles}.`);
}

const live = endpoint({
  id: 'live',
  method: 'get',
  path: '/livez',
  summary: 'Whether the process runs. It answers while the node is joining too.',
  isPublic: true,
  answers: { 200: ['It runs.', { 'text/plain': 'Text' }] },
  handle: (exchange) => exchange.send(200, ok, 'ok\n'),
});

const ready = endpoint({
  id: 'ready',
  method: 'get',
  path: '/readyz',
  summary: 'Whether the node can serve. It answers 503 if not.',
  isPublic: true,
  query: { restart: flag('Also whether every shard and every file has all its copies, so that the next node may go.') },
  answers: { 200: ['It is ready.', { 'text/plain': 'Text' }] },
  async handle(exchange, _, { restart }) {
    await requireServing(exchange.site);
    if (restart) await requireAllCopies(exchange.site);
    exchange.send(200, ok, 'ok\n');
  },
});

const metrics = endpoint({
  id: 'metrics',
  method: 'get',
  path: '/metrics',
  summary: "This node's own figures, for Prometheus. It asks no other node.",
  answers: { 200: ["Prometheus's text format.", { 'text/plain': 'Text' }] },
  async handle(exchange) {
    const { metrics } = exchange.site;
    exchange.send(200, { 'content-type': metrics.registry.contentType }, await metrics.registry.metrics());
  },
});

export const healthEndpoints: Endpoint[] = [live, ready, metrics];
