// Confirms a `kvclass login`. Typing the code shows that the terminal is the person's own.
import {
  api, Button, Card, ErrorState, Field, html, Notice, PageHeader, session, useState,
} from "../../shell.js";

const CODE_LENGTH = 6;

export default function Login({ params: { id: key } }) {
  const [{ done, error }, setProgress] = useState({});

  async function confirm(event) {
    event.preventDefault();
    const code = new FormData(event.currentTarget).get("code").trim().toLowerCase();
    try {
      if (code !== key.slice(0, CODE_LENGTH)) throw new Error("That is not the code of this link.");
      await api.request("POST", "/session/login", { body: { key } });
      setProgress({ done: key });
    } catch (caught) {
      setProgress({ error: caught });
    }
  }

  return html`
    <${PageHeader} title="Sign the command line in" />
    ${done === key
      ? html`<${Notice} tone="good" title="The command line is signed in">You can close this tab.<//>`
      : html`<${Card}><form class="stack login-form" onSubmit=${confirm}>
        <${Notice} tone="warn" title="Go on only if you have just run kvclass login yourself">
          Whoever ran it will act as ${session.name}. If someone sent you this link, close it.
        <//>
        <${Field} label="Code" hint="Your terminal shows it under the link.">
          ${(control) => html`<input ...${control} name="code" required autocomplete="off" />`}
        <//>
        ${error && html`<${ErrorState} error=${error} />`}
        <div><${Button} type="submit" kind="primary">Confirm<//></div>
      </form><//>`}
  `;
}
