const watched = new WeakMap<AbortSignal, { listeners: Set<() => void>; fire: () => void }>();

/**
 * Gives the function that stops listening. All listeners share one registration, since Node prints a warning when a
 * caller's signal gets more than ten.
 */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  let entry = watched.get(signal);
  if (!entry) {
    const listeners = new Set<() => void>();
    entry = { listeners, fire: () => [...listeners].map((one) => one()) };
    watched.set(signal, entry);
  }
  const { listeners, fire } = entry;
  if (listeners.size === 0) signal.addEventListener('abort', fire);
  listeners.add(listener);
  return () => {
    if (listeners.delete(listener) && listeners.size === 0) signal.removeEventListener('abort', fire);
  };
}

/** Settles as `promise` does, or rejects with the signal's reason if that comes first. */
export function abortable<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    if (signal.aborted) reject(signal.reason);
    promise.then(resolve, reject).finally(onAbort(signal, () => reject(signal.reason)));
  });
}
