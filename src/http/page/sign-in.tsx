import type { VNode } from 'preact';

export function SignIn({ wasRefused, onToken }: { wasRefused: boolean; onToken(token: string): void }): VNode {
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          onToken(String(new FormData(event.currentTarget).get('token')).trim());
        }}
      >
        <img src="icon.svg" alt="" />
        <h1>Weftnet status</h1>
        <p class="quiet">
          <code>weftnet token</code> prints the token. It is not the mesh’s secret, and it is forgotten when this tab
          closes.
        </p>
        <label>
          Token
          <input name="token" type="password" autocomplete="off" pattern="\s*[!-~]+\s*" required ref={focus} />
        </label>
        {wasRefused && (
          <p class="problem" role="alert">
            This node refused that token.
          </p>
        )}
        <button type="submit">Open</button>
      </form>
    </main>
  );
}

function focus(input: HTMLInputElement | null): void {
  input?.focus();
}
