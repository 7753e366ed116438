import { messageOf, unanswered, WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { newToken } from '../../core/ids.ts';
import { timeoutOf, type WaitOptions } from '../../core/wait-options.ts';
import { hashedName } from '../../records/tables.ts';
import { membersOf } from '../../shards/raft/entries.ts';
import { hashedSpace } from '../../shards/range.ts';
import { type Group, groupsOf } from '../../shards/recovery/groups.ts';
import { callLarge } from '../../shards/recovery/large-calls.ts';
import { type Assignment, planSpace } from '../../shards/recovery/plan.ts';
import { tracesMethod } from '../../shards/recovery/protocol.ts';
import type { MeshClient } from '../mesh-client.ts';
import { type Inventory, inventoryMethod } from './protocol.ts';

/** What is left of a mesh, and what would make it whole. */
export interface Examination {
  readonly survivors: { readonly peer: Peer; readonly inventory: Inventory }[];
  /** Nodes that others count on, and that did not answer. */
  readonly missing: Peer[];
  readonly groups: Group[];
  /** Each name's table, with what its record must hold. */
  readonly names: Map<string, number>;
  readonly plan: Assignment[];
}

const lookAgainMs = 500;

/** Changes nothing. Waits until every shard either serves or cannot elect a leader. */
export function examine(client: MeshClient, wait: WaitOptions): Promise<Examination> {
  const { clock, tasks } = client.runtime;
  const until = clock.now() + timeoutOf(wait);
  return tasks.retry(async () => {
    wait.signal?.throwIfAborted();
    try {
      return await look(client, wait);
    } catch (error) {
      if (!(error instanceof WeftnetError) || clock.now() >= until) throw error;
      return undefined;
    }
  }, lookAgainMs);
}

async function look(client: MeshClient, wait: WaitOptions): Promise<Examination> {
  const { rpc, runtime } = client;
  const { survivors, missing } = await callRoll(client, wait);
  const all = survivors.flatMap(({ inventory }) => inventory.remnants);
  const served = new Set(all.filter(({ isServing }) => isServing).map(({ shard }) => shard));
  const unserved = [...new Set(all.map(({ shard }) => shard))].filter((shard) => !served.has(shard));
  const groups = groupsOf(
    await Promise.all(
      survivors.map(async ({ peer, inventory: { remnants } }) => {
        return { peer, remnants, traces: await rpc.call(peer, tracesMethod, unserved, timeoutOf(wait)) };
      }),
    ),
  );
  if (groups.some(({ standing }) => standing === 'unsettled')) {
    const message = 'Some shards have a majority among the nodes that answer, and yet no leader.';
    throw new WeftnetError('UNAVAILABLE', `${message} Run "weftnet doctor", since they may not reach one another.`);
  }

  const bucketNames = (standing: Group['standing']): [string, number][] =>
    groups.flatMap((one) => (one.standing === standing && one.best.space ? [[one.best.space, one.best.first]] : []));
  const recorded = survivors.flatMap(({ inventory }) =>
    inventory.names.map(({ table, first }) => [table, first] as const),
  );
  // The later ones know better.
  const names = new Map([...bucketNames('lost'), ...recorded, ...bucketNames('living')]);
  let turn = 0;
  const means = {
    newShardId: (): number => newToken(runtime.random),
    anyNode: (): Peer => survivors[turn++ % survivors.length]?.peer as Peer,
  };
  const spaces = [...[...names].filter(([, first]) => first !== hashedName), [hashedSpace, 0] as const];
  const plan = spaces.flatMap(([space, first]) => {
    const own = groups.filter(({ best }) => best.space === space);
    return planSpace(space, first, own, means);
  });
  return { survivors, missing, groups, names, plan };
}

/** Asks every node that any other has heard of, since the ring may be in pieces. */
async function callRoll(client: MeshClient, wait: WaitOptions): Promise<Pick<Examination, 'survivors' | 'missing'>> {
  const { rpc } = client;
  const survivors: Examination['survivors'] = [];
  const missing: Peer[] = [];
  const asked = new Set<string>();
  const ask = async ({ id, address }: Peer): Promise<void> => {
    if (asked.has(id)) return;
    asked.add(id);
    const inventory = await callLarge(client, { id, address }, inventoryMethod, undefined, timeoutOf(wait)).catch(
      (error) => {
        if (!rpc.isLinked({ id, address })) return unanswered(error);
        const message = `${address} is running, but does not say what it holds. Let it start, or stop it.`;
        throw new WeftnetError('UNAVAILABLE', `${message} ${messageOf(error)}`);
      },
    );
    const peer = rpc.current({ id, address });
    if (!inventory) return void missing.push(peer);
    survivors.push({ peer, inventory });
    await Promise.all([...inventory.known, ...inventory.remnants.flatMap(({ config }) => membersOf(config))].map(ask));
  };
  await Promise.all([...(await client.members(wait)), ...rpc.connected()].map(ask));
  if (survivors.length === 0) throw new WeftnetError('UNAVAILABLE', 'No node answers. Start those that are left.');
  refuseOutcasts(survivors);
  return { survivors, missing };
}

/** One that is cut off from the others has not heard, and taking it for a survivor would let its old votes back in. */
function refuseOutcasts(survivors: Examination['survivors']): void {
  const recoveries = survivors.flatMap(({ inventory }) => inventory.recovery ?? []);
  const [last] = recoveries.sort((a, b) => b.era - a.era);
  for (const { peer, inventory } of survivors) {
    if (!last || inventory.recovery?.era === last.era || last.survivors.includes(peer.id)) continue;
    const message = `${peer.address} still runs, though an earlier recovery went on without it.`;
    throw new WeftnetError('CONFLICT', `${message} Stop it and delete its folder, then run recover again.`);
  }
}
