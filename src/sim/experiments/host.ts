import { defaultPort } from '../../core/address.ts';
import { newId, type Peer } from '../../core/ids.ts';
import type { Transport } from '../../core/ports.ts';
import { type Runtime, silentLogger, Tasks } from '../../core/tasks.ts';
import { Rpc } from '../../rpc/rpc.ts';
import type { Machine } from '../world/machine.ts';
import type { World } from '../world/world.ts';

/** What an overlay needs to run without the rest of a node. */
export interface Host {
  readonly machine: Machine;
  readonly runtime: Runtime;
  readonly transport: Transport;
  readonly self: Peer;
}

/** A bug in one of its tasks ends the whole run. */
export function bootHost(world: World, index: number, id?: string): Host {
  const machine = world.machine(`n${index}`);
  const { clock, random, transport } = machine.boot();
  const rethrow = (error: unknown): void =>
    world.clock.soon(() => {
      throw error;
    });
  const runtime = { clock, random, tasks: new Tasks(clock, random, rethrow), logger: silentLogger };
  return { machine, runtime, transport, self: { id: id ?? newId(random), address: `${machine.host}:${defaultPort}` } };
}

/** The shipped RPC, open to the other hosts. */
export async function listeningRpc({ runtime, transport, self }: Host): Promise<Rpc> {
  const rpc = new Rpc(runtime, transport, self);
  await transport.listen(self.address, (connection) => rpc.accept(connection));
  return rpc;
}

/** The index that a host was booted with, from its name or its address. */
export function indexOfHost(hostOrAddress: string): number {
  return Number.parseInt(hostOrAddress.slice(1), 10);
}
