import { Counter, Histogram, Registry } from 'prom-client';
import { WeftnetError } from '../core/errors.ts';
import type { MeshNode } from '../node/mesh-node.ts';
import type { Observer } from '../shards/routing/operation.ts';
import { registerReadings } from './readings.ts';

/** From a read that never leaves the process to a write that waits out a failover. */
const buckets = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** The others wait by design, as a watch does, or are the mesh's own upkeep. */
const operations = new Map([
  ['records.get', 'get'],
  ['records.scan', 'scan'],
  ['shard.write', 'write'],
  ['copies.borrow', 'get'],
  ['ownership.call', 'call'],
  ['ownership.lookup', 'lookup'],
]);

/** One node's own figures. It has a registry to itself, since the default one belongs to the host process. */
export class Metrics {
  readonly registry = new Registry();
  private readonly observers: Observer[];
  private readonly requests = new Histogram({
    name: 'weftnet_http_request_duration_seconds',
    help: 'From a request to the start of its answer.',
    labelNames: ['method', 'route', 'status'],
    buckets,
    registers: [this.registry],
  });
  private readonly latencies = new Histogram({
    name: 'weftnet_operation_duration_seconds',
    help: 'Operations that began on this node, retries included. A scan counts once for each page.',
    labelNames: ['operation'],
    buckets,
    registers: [this.registry],
  });
  private readonly failures = new Counter({
    name: 'weftnet_operation_failures_total',
    help: 'Operations that began on this node and got no answer from their shard.',
    labelNames: ['operation', 'code'],
    registers: [this.registry],
  });

  constructor(node: MeshNode) {
    registerReadings(this.registry, node);
    for (const operation of operations.values()) this.latencies.zero({ operation });
    this.observers = node.router.context.count.observers;
    this.observers.push(this.observe);
  }

  answered(method: string, route: string, status: number, tookMs: number): void {
    this.requests.observe({ method, route, status }, tookMs / 1000);
  }

  stop(): void {
    this.observers.splice(this.observers.indexOf(this.observe), 1);
  }

  private readonly observe: Observer = (method, tookMs, error) => {
    const operation = operations.get(method);
    if (!operation) return;
    this.latencies.observe({ operation }, tookMs / 1000);
    if (error instanceof WeftnetError) this.failures.inc({ operation, code: error.code });
  };
}
