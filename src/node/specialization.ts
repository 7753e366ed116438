import type { Runtime } from '../core/tasks.ts';
import type { Chord } from '../overlays/chord/chord.ts';
import { specialtyMethod } from '../overlays/specialization/messages.ts';
import { Specialization } from '../overlays/specialization/specialization.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { Shards } from '../shards/shards.ts';

/** With this much waiting to be sent, a node's links carry all that they can. */
const fullUpstreamBytes = 4 * 2 ** 20;

/** Gives the overlay its view of the node. */
export function specializationOf(
  runtime: Runtime,
  rpc: Rpc,
  chord: Chord,
  { host, service }: Shards,
  zone: string | undefined,
): Specialization {
  const overlay = new Specialization(runtime, rpc, {
    zone,
    busyMs: () => runtime.clock.busyMs?.() ?? 0,
    backlog: () => rpc.queuedBytes / fullUpstreamBytes,
    ringNeighbours() {
      const { predecessor, successors } = chord.neighbours();
      return predecessor ? [predecessor, ...successors] : [...successors];
    },
  });
  let counted = 0;
  host.onTick(() => {
    if (service.requests > counted) overlay.count(service.requests - counted);
    counted = service.requests;
  });
  rpc.handle(specialtyMethod, () => {
    const { peak, range, load } = overlay.profile;
    return { peak, range, load };
  });
  return overlay;
}
