import { MeshNode } from '../node/mesh-node.ts';
import { invalid } from '../node/option-rules.ts';
import type { MeshStatus } from '../node/types.ts';
import { Metrics } from './metrics.ts';
import { bearerCheck } from './token.ts';

/** What the endpoints work with, once the node has joined. */
export interface Site {
  readonly node: MeshNode;
  readonly metrics: Metrics;
  admits(authorization: string | undefined): boolean;
  status(): Promise<MeshStatus>;
}

export function meshNodeOf(node: unknown): MeshNode {
  if (node instanceof MeshNode) return node;
  throw invalid('HTTP is served by a node, as `await createNode()` gives it. A client has no figures to report.');
}

export function siteOf(node: MeshNode, token: string | undefined): Site {
  const admits = bearerCheck(token, node.forHttp?.tokens() ?? []);
  return { node, admits, metrics: new Metrics(node), status: oneAtATime(() => node.status()) };
}

/**
 * A census walks the whole mesh, and `/readyz?restart` lets anybody ask for one. Callers share the next, and never the
 * one under way, which may have seen a node that has stopped since.
 */
function oneAtATime<T>(ask: () => Promise<T>): () => Promise<T> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    if (next) return next;
    next = current.then(() => {
      next = undefined;
      return ask();
    });
    current = next.catch(() => {});
    return next;
  };
}
