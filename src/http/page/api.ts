import { useEffect, useState } from 'preact/hooks';

export interface Failure {
  readonly code: string;
  readonly message: string;
}

/** After a failure, `data` is the last that came. */
export interface Answer<T> {
  readonly data?: T;
  readonly failure?: Failure;
}

const refreshMs = 2000;
const patienceMs = 15_000;
/** A pause in typing, which is not worth a lookup if it is any shorter. */
const settleMs = 120;

async function ask<T>(path: string, token: string, left: AbortSignal): Promise<Answer<T>> {
  try {
    const signal = AbortSignal.any([left, AbortSignal.timeout(patienceMs)]);
    const response = await fetch(path, { headers: { authorization: `Bearer ${token}` }, signal });
    const body = await response.json();
    return response.ok ? { data: body, failure: undefined } : { failure: body };
  } catch {
    return { failure: { code: 'UNAVAILABLE', message: 'This node does not answer.' } };
  }
}

/** Asks again and again while the page is in view. The path is relative, so the page also works behind a proxy. */
export function useLive<T>(path: string | undefined, token: string): Answer<T> {
  const [answer, setAnswer] = useState<Answer<T>>({});
  useEffect(() => {
    if (path === undefined) return setAnswer({});
    const left = new AbortController();
    const refresh = async (): Promise<void> => {
      const next = document.hidden ? {} : await ask<T>(path, token, left.signal);
      if (left.signal.aborted) return;
      setAnswer((last) => ({ ...last, ...next }));
      timer = setTimeout(refresh, refreshMs);
    };
    let timer = setTimeout(refresh, settleMs);
    return () => {
      left.abort();
      clearTimeout(timer);
    };
  }, [path, token]);
  return answer;
}
