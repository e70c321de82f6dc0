import { html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { useTitle } from "../lib/router.js";
import { signIn } from "../lib/session.js";
import { Button, Field } from "./controls.js";
import { Modal } from "./modal.js";
import { ErrorState } from "./states.js";

function useSignInForm() {
  const [{ busy, error }, setProgress] = useState({});
  const input = useRef();
  useLayoutEffect(() => input.current.focus(), []);

  async function submit(event) {
    event.preventDefault();
    setProgress({ busy: true });
    try {
      await signIn(input.current.value.trim());
    } catch (caught) {
      setProgress({ error: caught });
      input.current?.select();
    }
  }

  const fields = html`
    <${Field} label="Token">
      ${(control) => html`<input ...${control} ref=${input} type="password" name="token" required
        autocomplete="current-password" />`}
    <//>
    ${error && html`<${ErrorState} title="Could not sign in" error=${error} />`}
    <${Button} type="submit" kind="primary" disabled=${busy}>Sign in<//>
  `;
  return { fields, submit };
}

/** `obstacle` says why no token would help. */
export function SignInPage({ obstacle }) {
  const { fields, submit } = useSignInForm();
  useTitle("Sign in");
  return html`<main class="sign-in">
    <form class="card stack" onSubmit=${submit}>
      <img src="favicon.svg" alt="" width="44" height="44" />
      <div>
        <h1>Sign in to kvclass</h1>
        <p class="muted">Your token decides what you can see and change.</p>
      </div>
      ${obstacle && html`<${ErrorState} error=${{ message: obstacle }} />`}
      ${fields}
    </form>
    <p class="hint">No token? An admin can make one with <code>kvclass token create</code>.</p>
  </main>`;
}

/** Over the page, which keeps what was typed into it. */
export function SignInAgain() {
  const { fields, submit } = useSignInForm();
  return html`<${Modal} title="Sign in to continue" onSubmit=${submit}>
    <p class="muted">The gateway needs a valid token. What you typed on this page is kept.</p>
    ${fields}
  <//>`;
}
