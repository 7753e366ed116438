import { WeftnetError } from '../../core/errors.ts';
import type { Peer } from '../../core/ids.ts';
import { timeoutOf, type WaitOptions } from '../../core/wait-options.ts';
import { leaseMs } from '../../peers/support.ts';
import { textOf } from '../../records/keys.ts';
import { afterAll, hashedSpace, shareOf } from '../../shards/range.ts';
import { callLarge } from '../../shards/recovery/large-calls.ts';
import { type Assignment, planRemovals } from '../../shards/recovery/plan.ts';
import { applyTailMethod, reformMethod } from '../../shards/recovery/protocol.ts';
import type { MeshClient } from '../mesh-client.ts';
import { type Examination, examine } from './examine.ts';
import { forget } from './forget.ts';
import { addLostRows } from './lost-rows.ts';
import { enterEraMethod, whoAnswersMethod } from './protocol.ts';

/** Keys of which no copy is left: a share of all hashed keys, or a stretch of one ordered collection. */
export type LostRange =
  | { readonly kind: 'hashed'; readonly share: number }
  | { readonly kind: 'ordered'; readonly name: string; readonly gte: string; readonly lt: string | undefined };

export interface Damage {
  readonly survivors: Peer[];
  readonly missing: Peer[];
  /** Shards that go on from a surviving copy, which may lack their latest writes. */
  readonly shards: number;
  readonly lostRanges: LostRange[];
}

export interface RecoveryReport extends Damage {
  readonly outcome: 'recovered' | 'declined' | 'unneeded';
  /** Files whose holders are all missing. */
  readonly lostFiles: string[];
}

/** Has the mesh go on without the nodes that are away. Nothing changes before `confirm` has said yes. */
export async function recover(
  client: MeshClient,
  confirm: (damage: Damage) => boolean | Promise<boolean>,
  wait: WaitOptions = {},
): Promise<RecoveryReport> {
  const first = await examine(client, wait);
  if (first.plan.length === 0) return { outcome: 'unneeded', ...damageIn(first), lostFiles: [] };
  // The nodes answer at different moments, so what one look finds may only be a shard on the move.
  await client.runtime.tasks.sleep(leaseMs);
  const shown = await examine(client, wait);
  if (shown.plan.length === 0) return { outcome: 'unneeded', ...damageIn(shown), lostFiles: [] };
  await requireSilence(client, shown, wait);
  if (!(await confirm(damageIn(shown)))) return { outcome: 'declined', ...damageIn(shown), lostFiles: [] };

  const lookAgain = async (): Promise<Examination> => {
    const now = await examine(client, wait);
    if (idsOf(now).join() === idsOf(shown).join()) return now;
    throw new WeftnetError('CONFLICT', 'Nodes have come or gone since the mesh was examined. Run recover again.');
  };
  await requireSilence(client, await lookAgain(), wait);
  await shutOutTheMissing(client, shown, wait);
  const done = await reform(client, lookAgain, wait);
  const missing = shown.missing.map(({ id }) => id);
  const { lostFiles } = await forget(client, missing, wait);
  return { outcome: 'recovered', ...damageIn({ ...shown, plan: done }), lostFiles };
}

function idsOf({ survivors }: Examination): string[] {
  return survivors.map(({ peer }) => peer.id).sort();
}

/** This side may be the only one that cannot reach them. */
async function requireSilence(
  { rpc }: MeshClient,
  { survivors, missing }: Examination,
  wait: WaitOptions,
): Promise<void> {
  const ask = async (peer: Peer): Promise<void> => {
    const [alive] = await rpc.call(peer, whoAnswersMethod, missing, timeoutOf(wait) + 2 * leaseMs);
    if (!alive) return;
    const message = `${alive.address} still answers ${peer.address}, so it is not lost.`;
    throw new WeftnetError('CONFLICT', `${message} Nothing was changed. Run "weftnet doctor".`);
  };
  await Promise.all(survivors.map(({ peer }) => ask(peer)));
}

/** On every survivor's disk before any shard changes, so that no old vote can count beside a new one. */
async function shutOutTheMissing({ rpc, runtime }: MeshClient, found: Examination, wait: WaitOptions): Promise<void> {
  const earlier = found.survivors.flatMap(({ inventory }) => inventory.recovery ?? []);
  const recovery = {
    count: 1 + Math.max(0, ...earlier.map(({ count }) => count)),
    era: Math.max(runtime.clock.wall(), ...earlier.map(({ era }) => era + 1)),
    survivors: idsOf(found),
  };
  await Promise.all(found.survivors.map(({ peer }) => rpc.call(peer, enterEraMethod, recovery, timeoutOf(wait))));
}

async function reform(client: MeshClient, look: () => Promise<Examination>, wait: WaitOptions): Promise<Assignment[]> {
  const { rpc } = client;
  const timeoutMs = timeoutOf(wait);
  let found = await look();
  // A tail may split its shard, absorb another or begin a collection, so the plan is made from what the tails leave.
  for (let tails = tailsIn(found); tails.length > 0; tails = tailsIn(found)) {
    await Promise.all(tails.map(({ best }) => rpc.call(best.holder, applyTailMethod, best, timeoutMs)));
    found = await look();
  }
  await addLostRows(rpc, found);
  for (const assignments of [found.plan, planRemovals(found.groups, found.plan)]) {
    await Promise.all(assignments.map(({ to, order }) => callLarge(client, to, reformMethod, order, timeoutMs)));
  }
  return found.plan;
}

function tailsIn({ groups }: Examination): Examination['groups'] {
  return groups.filter(({ standing, hasTail }) => standing === 'lost' && hasTail);
}

function damageIn({ survivors, missing, plan }: Examination): Damage {
  const gaps = plan.flatMap(({ order }) =>
    order.source ? [] : order.pieces.map((one) => ({ ...one, space: order.space })),
  );
  const share = gaps.reduce((sum, gap) => sum + (gap.space === hashedSpace ? shareOf(gap) : 0), 0);
  const lostRanges = gaps
    .filter(({ space }) => space !== hashedSpace)
    .map(({ space, start, end }): LostRange => {
      return {
        kind: 'ordered',
        name: textOf(space),
        gte: textOf(start),
        lt: end === afterAll ? undefined : textOf(end),
      };
    });
  if (share > 0) lostRanges.unshift({ kind: 'hashed', share });
  return { survivors: survivors.map(({ peer }) => peer), missing, shards: plan.length - gaps.length, lostRanges };
}
