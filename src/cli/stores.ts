import { Option } from 'commander';
import type { WaitOptions } from '../core/wait-options.ts';
import type { Kind } from '../records/layout.ts';
import type { Store } from '../records/types.ts';
import { withClient } from './client.ts';
import { badInput } from './exit.ts';
import type { MeshFlags } from './flags.ts';

export interface StoreFlags extends MeshFlags {
  ordered?: boolean;
}

export const orderedFlag = new Option('--ordered', 'if the name is new, keep its keys in order, for "weftnet scan"');

/** Opens a name as the kind that it has. A new one is hashed, unless `--ordered` or the caller says otherwise. */
export function withStore<T>(
  name: string,
  flags: StoreFlags,
  use: (store: Store, wait: WaitOptions, kind: Kind | undefined) => Promise<T>,
  newIsOrdered = flags.ordered,
): Promise<T> {
  return withClient(flags, async (client, wait) => {
    const kind = await client.kindOf(name, wait);
    if (flags.ordered && kind === 'hashed')
      throw badInput(`"${name}" is already a hashed store. Leave out --ordered, or use another name.`);
    const isOrdered = kind ? kind === 'ordered' : newIsOrdered;
    return use(isOrdered ? client.ordered(name) : client.store(name), wait, kind);
  });
}
