import type { WaitOptions } from '../core/wait-options.ts';
import { connect } from '../node/connect.ts';
import type { WeftnetClient } from '../node/types.ts';
import { connectOptions, type MeshFlags } from './flags.ts';
import { explainingWaits } from './waiting.ts';

const patienceMs = 2000;

/** Connects for as long as `use` runs. `wait` carries `--timeout` to each call. */
export async function withClient<T>(
  flags: MeshFlags,
  use: (client: WeftnetClient, wait: WaitOptions) => Promise<T>,
): Promise<T> {
  const options = connectOptions(flags);
  const client = await explainingWaits(patienceMs, (onWaiting) => connect({ ...options, onWaiting }));
  try {
    return await use(client, { timeoutMs: flags.timeout });
  } finally {
    await client.close();
  }
}
