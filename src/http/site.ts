import { randomUUID } from 'node:crypto';
import { MeshNode } from '../node/mesh-node.ts';
import { invalid } from '../node/option-rules.ts';
import type { MeshStatus } from '../node/types.ts';
import { Intake } from './intake.ts';
import { Metrics } from './metrics.ts';
import { bearerCheck } from './token.ts';

/** Within the second that Kubernetes gives a probe by default. */
const probeMs = 800;
const probedShards = 8;

/** What the endpoints work with, once the node has joined. */
export interface Site {
  readonly node: MeshNode;
  readonly metrics: Metrics;
  readonly intake: Intake;
  admits(authorization: string | undefined): boolean;
  canServe(): Promise<boolean>;
  status(): Promise<MeshStatus>;
}

export function siteOf(node: unknown, token: string | undefined): Site {
  if (!(node instanceof MeshNode))
    throw invalid('serveHttp needs a node, as `await createNode()` gives it, and not a client.');
  const admits = bearerCheck(token, node.forHttp?.tokens() ?? []);
  return {
    node,
    admits,
    metrics: new Metrics(node),
    intake: new Intake(),
    canServe: oneAtATime(() => canServe(node)),
    status: oneAtATime(() => node.status()),
  };
}

/** Any shard will do: one that has lost its majority must not take every node out of service. */
function canServe(node: MeshNode): Promise<boolean> {
  const probes = Array.from({ length: probedShards }, () => node.lookup(randomUUID(), { timeoutMs: probeMs }));
  return Promise.any(probes).then(
    () => true,
    () => false,
  );
}

/**
 * For questions that load the mesh, and that `/readyz` lets anybody ask. Callers share the next, and never the one under
 * way, which may have seen a node that has stopped since.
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
