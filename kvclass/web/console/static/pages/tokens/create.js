import {
  api, Button, CopyButton, ErrorState, Field, FormDialog, html, Modal, Notice, openDialog, session,
  signIn, useState,
} from "../../shell.js";
import { newScope, ScopeBuilder, scopeTexts } from "./scopes.js";

const EXPIRIES = [
  ["1d", "In a day"],
  ["7d", "In 7 days"],
  ["30d", "In 30 days"],
  ["90d", "In 90 days"],
  ["365d", "In a year"],
  ["date", "On a date…"],
  ["", "Never"],
];

export async function createToken(onCreated) {
  const isFirst = session.open;
  const Form = isFirst ? FirstToken : NewToken;

  // Not left to the form's result, which is lost if the page is left while the reply is on its way.
  async function create(body) {
    const { data } = await api.request("POST", "/token", { body });
    const failure = isFirst && (await signIn(data.token).catch((error) => error));
    openDialog((close) => html`<${Secret} name=${data.name} secret=${data.token}
      isFirst=${isFirst} failure=${failure} close=${close} />`, { stays: true });
    if (!failure) onCreated();
  }

  await openDialog((close) => html`<${Form} create=${create} close=${close} />`);
}

function useInput(initial) {
  const [value, set] = useState(initial);
  return { value, onInput: (event) => set(event.currentTarget.value) };
}

const NameField = ({ input }) => html`<${Field} label="Name" hint="History shows it as the actor.">
  ${(control) => html`<input ...${control} ...${input} required autofocus autocomplete="off"
    autocapitalize="off" spellcheck=${false} />`}
<//>`;

function FirstToken({ create, close }) {
  const name = useInput("");

  function action() {
    if (!navigator.cookieEnabled) {
      throw new Error("This browser refuses cookies, so it could not sign in. Allow them first.");
    }
    return create({ name: name.value.trim(), scope: ["admin"] });
  }

  return html`<${FormDialog} title="Create the first token" confirmLabel="Create and sign in"
    action=${action} close=${close}
  >
    <${Notice} tone="warn" title="This closes the gateway for good">
      <p>From then on every person and tool needs a token, Puppet servers included.</p>
      <p>The first token is an admin's, and never expires. This browser signs in with it.</p>
    <//>
    <${NameField} input=${name} />
  <//>`;
}

function NewToken({ create, close }) {
  const ceiling = session.maxAffected;
  const [name, expiry, date] = [useInput(""), useInput("90d"), useInput("")];
  const most = useInput(String(ceiling ?? ""));
  const [scopes, setScopes] = useState(() => [newScope()]);
  const isDated = expiry.value === "date";

  const action = () => create({
    name: name.value.trim(),
    scope: scopes.flatMap(scopeTexts),
    expires: isDated ? new Date(`${date.value}T23:59:59`).toISOString() : expiry.value || null,
    max_affected: most.value === "" ? null : Number(most.value),
  });

  return html`<${FormDialog} wide title="New token" confirmLabel="Create" action=${action}
    close=${close}
  >
    <${NameField} input=${name} />
    <${ScopeBuilder} scopes=${scopes} onChange=${setScopes} />
    <div class="grid tokens-limits">
      <${Field} label="Expires">
        ${(control) => html`<select ...${control} ...${expiry}>
          ${EXPIRIES.map(([value, label]) => html`<option value=${value}>${label}</option>`)}
        </select>`}
      <//>
      ${isDated && html`<${Field} label="Last day">
        ${(control) => html`<input ...${control} ...${date} type="date"
          max="9998-12-31" required />`}
      <//>`}
      <${Field} label="Most hosts per write" hint="A write that would change more is refused.">
        ${(control) => html`<input ...${control} ...${most} type="number" min="0"
          max=${ceiling ?? undefined} required=${ceiling !== null} placeholder="No limit" />`}
      <//>
    </div>
  <//>`;
}

// Escape does not close it: the secret cannot be shown again.
export function Secret({ name, secret, isFirst, failure, close }) {
  const footer = html`<${Button} kind="primary" onClick=${() => close()}>I have saved it<//>`;
  return html`<${Modal} wide title="The secret of ${name}" footer=${footer}>
    <p>Copy it now, and keep it as you would a password. It is shown only this once.</p>
    <div class="row">
      <input class="mono grow" aria-label="Secret" readonly value=${secret}
        onFocus=${(event) => event.currentTarget.select()} />
      <${CopyButton} text=${secret} small=${false} />
    </div>
    ${failure && html`<${ErrorState} title="Could not sign in with it" error=${failure} />`}
    ${isFirst && !failure && html`<${Notice} tone="good" title="You are signed in as ${name}">
      You will need the secret again once the browser closes. If it is lost, only${" "}
      <code>kvclass token recover</code> makes another.
    <//>`}
  <//>`;
}
