import { constants } from 'node:os';

/** What a shell reports for a process that the signal ended. */
export function exitCodeOf(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

// A wrapper such as `npm start` passes on the Ctrl-C that the terminal already sent to the whole group.
const echoMs = 500;

/** Aborts, with the signal's name as the reason, when the process is asked to stop. Asking again ends it at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  let firstMs: number | undefined;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      firstMs ??= performance.now();
      if (performance.now() - firstMs > echoMs) process.exit(exitCodeOf(name));
      controller.abort(name);
    });
  }
  return controller.signal;
}

export function stopped(signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(undefined);
    else signal.addEventListener('abort', () => resolve(undefined), { once: true });
  });
}
