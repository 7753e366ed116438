import { Counter, Histogram, Registry } from 'prom-client';
import { WeftnetError } from '../core/errors.ts';
import type { MeshNode } from '../node/mesh-node.ts';
import type { Observer } from '../shards/routing/workload.ts';
import { buckets, Tally } from './latencies.ts';
import { registerReadings } from './readings.ts';

/** By the name of the method. The others wait by design, as a watch does, or are the mesh's own upkeep. */
function newTallies(): Map<string, Tally> {
  const get = new Tally('get');
  return new Map([
    ['records.get', get],
    ['copies.borrow', get],
    ['records.scan', new Tally('scan')],
    ['shard.write', new Tally('write')],
    ['ownership.call', new Tally('call')],
    ['ownership.lookup', new Tally('lookup')],
  ]);
}

/** One node's own figures. It has a registry to itself, since the default one belongs to the host process. */
export class Metrics {
  readonly registry = new Registry();
  private readonly observers: Observer[];
  private readonly tallies = newTallies();
  private readonly requests = new Histogram({
    name: 'weftnet_http_request_duration_seconds',
    help: 'From a request to the start of its answer.',
    labelNames: ['method', 'route', 'status'],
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
    this.registerLatencies();
    this.observers = node.router.context.count.observers;
    this.observers.push(this.observe);
  }

  answered(method: string, route: string, status: number, tookMs: number): void {
    this.requests.observe({ method, route, status }, tookMs / 1000);
  }

  stop(): void {
    this.observers.splice(this.observers.indexOf(this.observe), 1);
  }

  /** The library's own `observe` checks and hashes its labels each time, which would add a sixth to a local read. */
  private registerLatencies(): void {
    const name = 'weftnet_operation_duration_seconds';
    const help = 'Operations that this node sent to a shard, retries included. A scan counts once for each page.';
    const get = (): object => ({
      name,
      help,
      type: 'histogram',
      values: [...new Set(this.tallies.values())].flatMap((tally) => tally.samples(name)),
    });
    this.registry.registerMetric({ name, get } as unknown as Histogram);
  }

  private readonly observe: Observer = (method, tookMs, error) => {
    const tally = this.tallies.get(method);
    tally?.add(tookMs / 1000);
    if (tally && error instanceof WeftnetError) this.failures.inc({ operation: tally.operation, code: error.code });
  };
}
