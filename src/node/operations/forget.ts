import { unanswered, WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { timeoutOf, type WaitOptions } from '../../core/wait-options.ts';
import { Catalog, type FileRecord } from '../../files/catalog.ts';
import { holding, review } from '../../files/messages.ts';
import type { MeshClient } from '../mesh-client.ts';
import { forgetMethod } from './protocol.ts';

export interface LeavingOptions extends WaitOptions {
  /** Told how many shards and files are still to move. */
  onProgress?: (remaining: number) => void;
}

const pollMs = 250;

/** Takes dead nodes out of every shard and file that can do without them. Gives the files that only they held. */
export async function forget(
  client: MeshClient,
  ids: string[],
  options: LeavingOptions,
): Promise<{ lostFiles: string[] }> {
  const { clock, tasks } = client.runtime;
  const wait = { signal: options.signal, timeoutMs: options.timeoutMs };
  let least = Number.POSITIVE_INFINITY;
  let progressAt = clock.now();
  const living = await tasks.retry(async () => {
    const { members, unavailable } = await client.status(wait);
    const others = members.filter(({ state }) => state !== 'unreachable');
    const back = others.find(({ id }) => ids.includes(id));
    if (back) throw new WeftnetError('CONFLICT', `${back.address} answers again. Drain it again if it is to leave.`);
    const remaining = members.reduce((sum, { id, replicas }) => sum + (ids.includes(id) ? replicas : 0), 0);
    if (remaining + unavailable < least) [least, progressAt] = [remaining + unavailable, clock.now()];
    options.onProgress?.(remaining);
    if (remaining + unavailable === 0) return others;
    if (clock.now() - progressAt > timeoutOf(wait)) throw stuck(remaining, unavailable);
    await Promise.all(others.map((peer) => client.rpc.call(peer, forgetMethod, ids).catch(unanswered)));
    return undefined;
  }, pollMs);

  const catalog = new Catalog(client.fileAccess.store);
  const isGone = ({ id }: Peer): boolean => !living.some((member) => member.id === id);
  const lostFiles: string[] = [];
  for await (const record of catalog.list(wait)) {
    if (record.holders.every(isGone)) lostFiles.push(record.id);
    else await dropHolders(client, catalog, record, ids);
  }
  return { lostFiles };
}

/** Only once another holder has vouched for its copy. */
async function dropHolders({ rpc }: MeshClient, catalog: Catalog, listed: FileRecord, ids: string[]): Promise<void> {
  for (let record: FileRecord | undefined = listed; record; record = await catalog.find(listed.id)) {
    const holders = record.holders.filter(({ id }) => !ids.includes(id));
    if (holders.length === record.holders.length) return;
    const answers = await Promise.all(holders.map((peer) => rpc.call(peer, holding, listed.id).catch(unanswered)));
    if (!answers.some((answer) => answer?.state === 'sound')) return;
    if (!(await catalog.replace({ ...record, holders }))) continue;
    await Promise.all(holders.map((peer) => rpc.call(peer, review, listed.id).catch(unanswered)));
    return;
  }
}

function stuck(remaining: number, unavailable: number): WeftnetError {
  return new WeftnetError(
    'UNAVAILABLE',
    unavailable > 0
      ? `${unavailable} shards have no majority. Bring their nodes back, or if they are gone for good, run "weftnet recover".`
      : `${remaining} shards still count on a node that is gone. Run "weftnet doctor", or allow more time.`,
  );
}
