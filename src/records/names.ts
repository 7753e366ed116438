import QuickLRU from 'quick-lru';
import { encode } from '../core/codec.ts';
import { Deadline } from '../core/deadline.ts';
import { hasCode } from '../core/errors.ts';
import { newToken } from '../core/ids.ts';
import type { WaitOptions } from '../core/wait-options.ts';
import type { Router } from '../shards/routing/router.ts';
import { hashed, type Kind } from './layout.ts';
import { resultOf } from './outcomes.ts';
import { command, getMethod } from './protocol.ts';
import { valueIn } from './stored.ts';
import { hashedName, namesTable } from './tables.ts';

/** A question is shared, so it has a limit of its own, and is asked again for callers who have time left. */
const askTimeoutMs = 2000;
const askAgainMs = 50;

/** The mesh's record of which names are hashed and which ordered. It never changes once it is written. */
export class Names {
  private readonly known = new QuickLRU<string, number>({ maxSize: 100_000 });
  private readonly asking = new Map<string, Promise<number | undefined>>();

  private readonly router: Router;

  constructor(router: Router) {
    this.router = router.uncounted();
  }

  /** Nothing if the name is unused. With `declareAs`, an unused name takes that kind. */
  async find(name: string, declareAs: Kind | undefined, options: WaitOptions | undefined): Promise<number | undefined> {
    const deadline = new Deadline(this.router.context.runtime, options);
    const late = `no leader answered for the name "${name}", so nothing was done. Check the mesh's status`;
    let isUnused = false;
    for (let isFirst = true; ; isFirst = false) {
      const known = this.known.get(name);
      if (known !== undefined) return known;
      // Callers share one question, but one that was asked before this call began cannot show that a name is unused.
      const earlier = this.asking.get(name);
      const isFresh = !earlier || !isFirst;
      const answer: Promise<number | undefined> = earlier ?? this.ask(name, isUnused ? declareAs : undefined);
      const found: number | undefined | null = await deadline.wait(answer, late).catch((error: unknown) => {
        if (
          deadline.hasPassed ||
          options?.signal?.aborted ||
          !hasCode(error, 'UNAVAILABLE', 'OUTCOME_UNKNOWN', 'OVERLOADED')
        )
          throw error;
        return null;
      });
      if (found === undefined && isFresh && !declareAs) return undefined;
      isUnused ||= found === undefined;
      // A refusal can come at once, and asking again without a pause would hold the event loop.
      if (found === null) await deadline.wait(this.router.context.runtime.tasks.sleep(askAgainMs), late);
    }
  }

  private ask(name: string, declareAs: Kind | undefined): Promise<number | undefined> {
    const { router } = this;
    const place = hashed.placeOf(name);
    const options = { timeoutMs: askTimeoutMs };
    const first = declareAs === 'ordered' ? newToken(router.context.runtime.random) : hashedName;
    const answer = declareAs
      ? router.write(place, encode(command, { kind: 'declare', first }), options, resultOf)
      : router.read(getMethod, { shard: 0, place, table: namesTable, fence: undefined }, options, valueIn<number>);
    const shared = answer
      .then((found) => {
        if (found !== undefined) this.known.set(name, found);
        return found;
      })
      .finally(() => this.asking.delete(name));
    this.asking.set(name, shared);
    return shared;
  }
}
