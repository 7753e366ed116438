import { newId } from '../../src/core/ids.ts';
import { silentLogger, Tasks } from '../../src/core/tasks.ts';
import { Peers } from '../../src/peers/peers.ts';
import { Rpc } from '../../src/rpc/rpc.ts';
import type { World } from '../../src/sim/world/world.ts';

/** A simulated process with the layers below the overlays. A fatal error in it fails the test. */
export async function bootStation(world: World, host: string, { id = '', meshId = '' } = {}) {
  const machine = world.machine(host);
  const { clock, random, transport } = machine.boot();
  const tasks = new Tasks(clock, random, (error) => {
    world.clock.soon(() => {
      throw error;
    });
  });
  const runtime = { clock, random, tasks, logger: silentLogger };
  const self = { id: id || newId(random), address: `${host}:7946` };
  const rpc = new Rpc(runtime, transport, self, meshId);
  await transport.listen(self.address, (connection) => rpc.accept(connection));
  return { host, machine, runtime, transport, self, rpc, peers: new Peers(runtime, rpc) };
}

export type Station = Awaited<ReturnType<typeof bootStation>>;

/** Lets virtual time pass until the check stops throwing, and rethrows if it still does after the limit. */
export async function within(world: World, limitMs: number, check: () => void) {
  const deadline = world.now + limitMs;
  for (;;) {
    try {
      return check();
    } catch (error) {
      if (world.now >= deadline) throw error;
    }
    await world.runFor(Math.min(limitMs / 20, 250));
  }
}
