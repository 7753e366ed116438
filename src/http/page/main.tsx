/*! Includes Preact, under the MIT licence. Copyright (c) 2015-present Jason Miller. */
import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Overview } from '../views.ts';
import { useLive } from './api.ts';
import { Health } from './health.tsx';
import { Members } from './members.tsx';
import { Ring } from './ring.tsx';
import { SignIn } from './sign-in.tsx';
import { Tracer, useTrace } from './tracer.tsx';

/** Session storage ends with the tab. */
const tokenKey = 'weftnet-token';

function Mesh({ overview, token }: { overview: Overview; token: string }): VNode {
  const [focus, setFocus] = useState<string>();
  const tracing = useTrace(token);
  return (
    <>
      <div class="columns">
        <Ring overview={overview} trace={tracing.trace} focus={focus} onFocus={setFocus} />
        <Tracer {...tracing} self={overview.self} />
      </div>
      <Members overview={overview} focus={focus} onFocus={setFocus} />
    </>
  );
}

function Dashboard({ token, onLeave }: { token: string; onLeave(wasRefused: boolean): void }): VNode {
  const { data, failure } = useLive<Overview>('v1/overview', token);
  useEffect(() => {
    if (failure?.code === 'UNAUTHORIZED') onLeave(true);
  }, [failure]);
  return (
    <>
      <header>
        <img src="icon.svg" alt="" />
        <b>Weftnet</b>
        <span class="quiet">{data && `seen from ${data.self.address}`}</span>
        <button type="button" class="plain" onClick={() => onLeave(false)}>
          Forget token
        </button>
      </header>
      <main class={failure && 'stale'}>
        <Health status={data?.status} failure={failure} />
        {data && <Mesh overview={data} token={token} />}
      </main>
    </>
  );
}

function App(): VNode {
  const [{ token, wasRefused }, setSession] = useState({ token: sessionStorage.getItem(tokenKey), wasRefused: false });
  const enter = (token: string, wasRefused = false): void => {
    sessionStorage.setItem(tokenKey, token);
    setSession({ token, wasRefused });
  };
  if (!token) return <SignIn wasRefused={wasRefused} onToken={enter} />;
  return <Dashboard token={token} onLeave={(refused) => enter('', refused)} />;
}

render(<App />, document.body);
