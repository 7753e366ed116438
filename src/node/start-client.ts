import { newId } from '../core/ids.ts';
import { timeoutOf } from '../core/wait-options.ts';
import { Rpc } from '../rpc/rpc.ts';
import type { FileCode } from './files.ts';
import { ClientGateway, isMember } from './gateway.ts';
import { Lifetime } from './lifetime.ts';
import { MeshClient } from './mesh-client.ts';
import { Seeds } from './seeds.ts';
import type { ClientPorts, ClientSettings } from './settings.ts';

export function startClient(
  settings: ClientSettings,
  ports: ClientPorts,
  loadFiles: () => Promise<FileCode>,
): Promise<MeshClient> {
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
    const gateway = new ClientGateway(runtime, rpc, ports.transport, settings.seeds, first);
    return new MeshClient(lifetime, rpc, gateway.ask, async (access) => {
      const { open, fileSystem } = await loadFiles();
      return open(access, settings.zone, fileSystem);
    });
  });
}
