import { WeftnetError } from '../../core/errors.ts';
import { timeoutOf } from '../../core/wait-options.ts';
import type { MeshClient } from '../mesh-client.ts';
import type { Member } from '../types.ts';
import { forget, type LeavingOptions } from './forget.ts';
import { drainMethod } from './protocol.ts';

export interface DrainReport {
  readonly id: string;
  readonly address: string;
  /** `forgotten` if the node did not answer. */
  readonly outcome: 'drained' | 'forgotten';
  /** How many nodes now hold the data. */
  readonly nodes: number;
  /** Files whose holders are all away. */
  readonly lostFiles: string[];
}

/** Moves everything off a member, named by its id, the start of its id or its address. */
export async function drainMember(
  client: MeshClient,
  name: string,
  options: LeavingOptions = {},
): Promise<DrainReport> {
  const members = await client.members(options);
  const member = await findMember(client, members, name);
  const { id, address } = member;
  const nodes = members.filter((one) => one.state === 'alive' && one !== member).length;
  if (member.state === 'unreachable') {
    return { id, address, outcome: 'forgotten', nodes, ...(await forget(client, [id], options)) };
  }
  for (;;) {
    options.signal?.throwIfAborted();
    const state = await client.rpc.call(member, drainMethod, timeoutOf(options), timeoutOf(options) + 1000);
    if (state.kind === 'drained') return { id, address, outcome: 'drained', nodes, lostFiles: [] };
    if (state.kind === 'failed') throw new WeftnetError('UNAVAILABLE', state.message);
    options.onProgress?.(state.remaining);
  }
}

async function findMember({ rpc }: MeshClient, members: Member[], name: string): Promise<Member> {
  let matches = members.filter(({ id, address }) => name !== '' && (id.startsWith(name) || address === name));
  if (matches.length === 0 && name.includes(':')) {
    // A host name, where the node advertises a number.
    const met = await rpc.meet(name).catch(() => undefined);
    matches = members.filter(({ id }) => id === met?.id);
  }
  const [match, another] = matches;
  if (!match) throw new WeftnetError('NOT_FOUND', `No member has the id or address "${name}". See "weftnet members".`);
  if (!another) return match;
  const choices = matches.map(({ id, state }) => `${id} (${state})`).join(', ');
  throw new WeftnetError('INVALID_ARGUMENT', `"${name}" fits several members: ${choices}. Give one of these ids.`);
}
