import { callable, checkValue } from './option-rules.ts';
import type { Call } from './types.ts';

/** A call's `signal` is left out, since the state outlives the call that made it. */
type Owned = Omit<Call, 'signal'>;

export interface PerKey<State> {
  (call: Owned): State;
  /** Lets go of a key's state while its node still owns it, as when a room empties. */
  forget(call: Owned): void;
}

/**
 * State that handlers keep on a key's owner. `create` runs at the key's first call under each owner, and what it gives
 * is kept until the key is lost. A promise that rejects is not kept, so the next call tries again.
 */
export function perKey<State>(create: (call: Owned) => State): PerKey<State> {
  checkValue(create ?? null, callable, "perKey's argument");
  const bySpell = new WeakMap<AbortSignal, Map<string, State>>();
  const stateOf = (call: Owned): State => {
    const { key, lost } = call;
    const states = bySpell.get(lost) ?? new Map<string, State>();
    if (states.has(key)) return states.get(key) as State;
    const state = create(call);
    bySpell.set(lost, states.set(key, state));
    if (state instanceof Promise) state.catch(() => states.get(key) === state && states.delete(key));
    return state;
  };
  return Object.assign(stateOf, { forget: ({ key, lost }: Owned): void => void bySpell.get(lost)?.delete(key) });
}
