import { hasCode, WeftnetError } from '../core/errors.ts';
import type { Peer } from '../core/ids.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import { keyOfObject } from '../overlays/tapestry/digits.ts';
import { locate } from '../overlays/tapestry/messages.ts';
import type { Tapestry } from '../overlays/tapestry/tapestry.ts';
import { keyBytes } from '../records/keys.ts';
import type { Rpc } from '../rpc/rpc.ts';
import type { Objects } from './types.ts';

/** Repeats a question to some member until it gives something. */
type Ask = <T>(options: WaitOptions | undefined, question: (member: Peer) => Promise<T | undefined>) => Promise<T>;

/** Room for a dead node on the way to be given up. */
const locateTimeoutMs = 8000;

/** A client has no `tapestry`. */
export function objectsOf(rpc: Rpc, ask: Ask, tapestry: Tapestry | undefined): Objects {
  const keyOf = (name: string): string => keyOfObject(keyBytes(name));
  const set = async (name: string, isPublished: boolean, options?: WaitOptions): Promise<void> => {
    const key = keyOf(name);
    if (!tapestry) throw new WeftnetError('INVALID_ARGUMENT', 'A client opens no port, so only a node can publish.');
    options?.signal?.throwIfAborted();
    tapestry.publisher.set(key, isPublished);
    try {
      await ask(options, async () => (await tapestry.spread(key)) || undefined);
    } catch (cause) {
      if (!hasCode(cause, 'UNAVAILABLE')) throw cause;
      throw new WeftnetError('OUTCOME_UNKNOWN', 'It is done on this node, and other nodes may not know yet.', {
        cause,
      });
    }
  };
  return {
    publish: (name, options) => set(name, true, options),
    unpublish: (name, options) => set(name, false, options),
    async locate(name, options) {
      const query = { key: keyOf(name), level: 0, tried: [] };
      const location = await ask(options, async (member) => {
        const answer = await rpc.call(member, locate, query, locateTimeoutMs);
        return answer.kind === 'unsure' ? undefined : answer;
      });
      return location.kind === 'found' ? location.holder : undefined;
    },
  };
}
