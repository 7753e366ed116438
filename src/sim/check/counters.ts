import type { Call, Operation } from './history.ts';
import { checkEachKey, type Model } from './linearizable.ts';

/** `value` is what an `increment` or an `update` adds, or what a `put` writes. */
export interface CounterCall extends Call {
  readonly value?: number;
  readonly fence?: number;
  readonly ttlMs?: number;
}

/** `id` tells apart the operations that set a TTL. */
type Step = Operation & CounterCall & { readonly id?: number };

interface Counter {
  /** Null if there is no record. */
  readonly value: number | null;
  readonly fence: number;
  /** The operation whose TTL holds. */
  readonly ttl?: Pick<Step, 'id' | 'ttlMs' | 'return'>;
}

/** How far the history's clock may be from the nodes'. */
const slackMs = 20;

/** What the operation leaves, and what it answers. */
function effectOf({ value, ttl }: Counter, step: Step): [left: Omit<Counter, 'fence'>, answer?: unknown] {
  const { id, ttlMs, outcome } = step;
  const own = ttlMs === undefined ? undefined : { id, ttlMs, return: outcome === 'ok' ? step.return : null };
  const sum = (value ?? 0) + (step.value ?? 0);
  switch (step.operation) {
    case 'increment':
      return [{ value: sum, ttl: value === null ? own : ttl }, sum];
    case 'update':
      return [{ value: sum, ttl: own ?? ttl }, sum];
    case 'put':
      return [{ value: step.value as number, ttl: own }];
    case 'touch':
      return [{ value, ttl: value === null ? undefined : own }, value !== null];
    case 'delete':
      return [{ value: null }, value !== null];
    default:
      return [{ value, ttl }, value];
  }
}

function modelOf(isTimed: boolean): Model<Counter> {
  return {
    initial: { value: null, fence: 0 },
    onlyReads: (step) =>
      step.outcome === 'conflict' || (step.operation === 'get' && (step as Step).fence === undefined),
    step(state, operation) {
      const step = operation as Step;
      const { ttl } = state;
      if (step.operation === 'expire') return ttl?.id === step.id ? { value: null, fence: state.fence } : undefined;
      const isOverdue = ttl && ttl.return !== null && step.call > ttl.return + (ttl.ttlMs as number) + slackMs;
      if (isTimed && isOverdue) return undefined;
      const { fence = state.fence } = step;
      if (fence < state.fence || step.outcome === 'conflict') {
        return fence < state.fence && step.outcome === 'conflict' ? state : undefined;
      }
      const [left, answer] = effectOf(state, step);
      if (step.outcome === 'ok' && answer !== step.result) return undefined;
      return step.operation === 'get' && fence === state.fence ? state : { ...left, fence };
    },
  };
}

/**
 * Checks numbers with fences and TTLs. Each expiry is one more operation, which may happen at any moment once it is
 * due. Unless `isTimed`, that is any moment at all, and only the record's return is wrong.
 */
export function checkCounters(operations: readonly Operation[], isTimed: boolean): string[] {
  const steps = (operations as Step[]).flatMap((step, id): Step[] => {
    const { process, store, key, operation, outcome, fence, ttlMs, call } = step;
    const unseen = { process, store, key, call, return: null, outcome: 'unknown' } as const;
    // An update also gives up with `CONFLICT` when it keeps losing its race.
    const all: Step[] = operation === 'update' && outcome === 'conflict' ? [] : [ttlMs ? { ...step, id } : step];
    // These take several steps, of which the first raises the fence.
    if (fence !== undefined && ['get', 'update'].includes(operation)) all.push({ ...unseen, operation: 'get', fence });
    if (ttlMs) all.push({ ...unseen, operation: 'expire', id, call: call + (isTimed ? ttlMs - slackMs : 0) });
    return all;
  });
  return checkEachKey(steps, modelOf(isTimed));
}
