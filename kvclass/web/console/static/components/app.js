import { useLoad } from "../lib/hooks.js";
import { followWhileVisible } from "../lib/live.js";
import { html, useEffect } from "../lib/preact.js";
import { loadSession, session, sessionStore } from "../lib/session.js";
import { Frame } from "./frame.js";
import { Dialogs } from "./modal.js";
import { Outlet } from "./outlet.js";
import { SignInAgain, SignInPage } from "./sign-in.js";
import { ErrorState } from "./states.js";
import { Toasts } from "./toasts.js";

export function App() {
  const { who, lapsed } = sessionStore.use();
  const { error, reload } = useLoad(loadSession, []);
  const isIn = Boolean(who?.signed_in || session.open);
  useEffect(() => (isIn && !lapsed ? followWhileVisible() : undefined), [who, lapsed]);

  if (error) {
    return html`<main class="sign-in"><${ErrorState} error=${error} retry=${reload} /></main>`;
  }
  if (!who) return null;
  if (!isIn) return html`<${SignInPage} who=${who} />`;
  return html`
    <${Frame}><${Outlet} /><//>
    <${Dialogs} />
    ${lapsed && html`<${SignInAgain} who=${who} />`}
    <${Toasts} />
  `;
}
