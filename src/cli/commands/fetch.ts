import { networkInterfaces } from 'node:os';
import type { Command } from 'commander';
import { isLoopback, parseAddress } from '../../core/address.ts';
import type { WaitOptions } from '../../core/wait-options.ts';
import type { Member, WeftnetClient } from '../../node/types.ts';
import { realPorts } from '../../platform/ports.ts';
import { transferredText } from '../bytes.ts';
import { withClient } from '../client.ts';
import { badInput } from '../exit.ts';
import { type MeshFlags, meshCommand } from '../flags.ts';
import { printResult, writeRaw } from '../output.ts';
import { withTransferProgress } from '../progress.ts';

/** A living member on this host. One that holds the file already is best, since it has nothing to fetch. */
async function localNode(client: WeftnetClient, id: string, wait: WaitOptions): Promise<Member | undefined> {
  const [file, members] = await Promise.all([client.files.stat(id, wait), client.members(wait)]);
  const own = Object.values(networkInterfaces()).flatMap((found) => found?.map(({ address }) => address) ?? []);
  const { transport } = realPorts([]);
  const isHere = async ({ address }: Member): Promise<boolean> =>
    (await transport.resolve(address))
      .map((one) => parseAddress(one).host)
      .some((host) => isLoopback(host) || own.includes(host));
  const alive = members.filter(({ state }) => state === 'alive');
  const areHere = await Promise.all(alive.map(isHere));
  const local = alive.filter((_, at) => areHere[at]);
  return local.find((member) => file?.holders.some((holder) => holder.id === member.id)) ?? local[0];
}

export const command: Command = meshCommand('fetch', 'Get a file by its id; run it again to resume', [
  'weftnet fetch "$id" model.bin',
  'weftnet fetch "$id" - | tar -x',
])
  .argument('<id>', 'as "weftnet add" printed it')
  .argument('<path>', 'gets the whole file or stays as it was; - for standard output')
  .option('--zone <zone>', 'prefer copies in this zone')
  .action(async (id: string, path: string, flags: MeshFlags): Promise<void> => {
    if (path === '-' && flags.json) throw badInput('The file itself goes to standard output, so leave out --json.');
    await withClient(flags, async (client, wait) => {
      const startMs = performance.now();
      const through = await localNode(client, id, wait);
      if (path === '-') {
        for await (const bytes of client.files.read(id, { ...wait, through })) await writeRaw(bytes);
        return;
      }
      const { size } = await withTransferProgress('Fetching', (onProgress) =>
        client.files.fetch(id, path, { ...wait, through, onProgress }),
      );
      await printResult(flags, { id, size, path }, `Fetched ${path}: ${transferredText(size, startMs)}.`);
    });
  });
