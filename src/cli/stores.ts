import { Option } from 'commander';
import type { WaitOptions } from '../core/wait-options.ts';
import type { WeftnetClient } from '../node/types.ts';
import type { Store } from '../records/types.ts';
import { withClient } from './client.ts';
import { badInput } from './exit.ts';
import type { MeshFlags } from './flags.ts';

export interface StoreFlags extends MeshFlags {
  ordered?: boolean;
}

export const orderedFlag = new Option('--ordered', 'if the name is new, keep its keys in order, for "weftnet scan"');

/** Opens a name as the kind that it has. A new one is hashed, unless `--ordered` is given. */
export function withStore<T>(
  name: string,
  flags: StoreFlags,
  use: (store: Store, wait: WaitOptions, kind: Awaited<ReturnType<WeftnetClient['kindOf']>>) => Promise<T>,
): Promise<T> {
  return withClient(flags, async (client, wait) => {
    const kind = await client.kindOf(name, wait);
    if (flags.ordered && kind === 'hashed')
      throw badInput(`"${name}" is already a hashed store. Leave out --ordered, or use another name.`);
    return use(flags.ordered || kind === 'ordered' ? client.ordered(name) : client.store(name), wait, kind);
  });
}
