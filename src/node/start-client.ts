import { WeftnetError } from '../core/errors.ts';
import { newId, type Peer } from '../core/ids.ts';
import { timeoutOf } from '../core/wait-options.ts';
import type { Identity } from '../rpc/hello.ts';
import { Rpc } from '../rpc/rpc.ts';
import { Lifetime } from './lifetime.ts';
import { type Gateway, MeshClient } from './mesh-client.ts';
import { Seeds } from './seeds.ts';
import type { ClientPorts, ClientSettings } from './settings.ts';

const isMember = ({ meshId }: Identity): boolean => meshId !== '';

export function startClient(settings: ClientSettings, ports: ClientPorts): Promise<MeshClient> {
  const lifetime = new Lifetime(settings, ports);
  return lifetime.startUp(timeoutOf(settings), async () => {
    const { runtime } = lifetime;
    const rpc = new Rpc(runtime, ports.transport, { id: newId(ports.random), address: '' });
    const seeds = new Seeds(settings.seeds, ports.transport, ports.random, rpc);
    const first = await runtime.tasks.retry(async () => {
      const round = await seeds.meet(isMember);
      round.throwIfRefused();
      const member = round.others.find(isMember);
      if (!member) lifetime.waiting(`Waiting for a seed that is in a mesh. ${round.troubles}`.trim());
      return member;
    });
    rpc.enterMesh(first.meshId);

    let member: Peer | undefined = first;
    let turn = 0;
    /** Any node that it is linked to, or else a seed, or else one that its routes name: the seeds may be gone. */
    const findMember = async (): Promise<Peer | undefined> => {
      const linked = rpc.connected();
      if (linked.length > 0 && ++turn % 4 !== 0) return linked[Math.floor(ports.random.fraction() * linked.length)];
      const known = [...(await seeds.meet(isMember)).others.filter(isMember), ...linked];
      const pool = known.length > 0 ? known : client.router.routes.voters();
      return pool[Math.floor(ports.random.fraction() * pool.length)];
    };
    const gateway: Gateway = async (ask) => {
      const asked = member ?? (await findMember());
      if (!asked) throw new WeftnetError('UNAVAILABLE', 'No seed answers.');
      member = asked;
      return ask(asked).catch((error: unknown) => {
        if (member === asked) member = undefined;
        throw error;
      });
    };
    const client: MeshClient = new MeshClient(lifetime, rpc, gateway);
    return client;
  });
}
