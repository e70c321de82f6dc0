import { url } from "../lib/api.js";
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

function ProviderLink(props) {
  return html`<${Button} kind="primary" ...${props}
    href=${url("/session/oidc", { page: location.hash.slice(1) })}>Sign in with single sign-on<//>`;
}

/** `detail` says why no token would help, and `refusal` why the provider's sign-in failed. */
export function SignInPage({ who: { detail, refusal, oidc } }) {
  const obstacle = detail ?? refusal;
  const { fields, submit } = useSignInForm();
  useTitle("Sign in");
  return html`<main class="sign-in">
    <form class="card stack" onSubmit=${submit}>
      <img src="favicon.svg" alt="" width="44" height="44" />
      <div>
        <h1>Sign in to kvclass</h1>
        <p class="muted">${oidc ? "Your groups or your token decide" : "Your token decides"}${" "}
          what you can see and change.</p>
      </div>
      ${obstacle && html`<${ErrorState} error=${{ message: obstacle }} />`}
      ${oidc && html`<${ProviderLink} />`}
      ${fields}
    </form>
    <p class="hint">No token? An admin can make one with <code>kvclass token create</code>.</p>
  </main>`;
}

/** In place of the page, which is hidden and keeps what was typed into it. */
export function SignInAgain({ who }) {
  const { fields, submit } = useSignInForm();
  return html`<${Modal} title="Sign in to continue" onSubmit=${submit}>
    <p class="muted sign-in-again">
      Your session has ended. What you typed is kept if you sign in under the same name.
    </p>
    ${who.oidc && html`<${ProviderLink} target="_blank" />`}
    ${fields}
  <//>`;
}
