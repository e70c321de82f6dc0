import {
  api, Field, FormDialog, html, openDialog, path, session, signIn, useState,
} from "../../shell.js";
import { Secret } from "./create.js";

const OVERLAPS = [
  ["1h", "For an hour"],
  ["1d", "For a day"],
  ["7d", "For 7 days"],
  ["0s", "Not at all"],
];

export const rotateToken = (token, onRotated) =>
  openDialog((close) => html`<${Rotation} ...${token} onRotated=${onRotated} close=${close} />`);

function Rotation({ name, expires, onRotated, close }) {
  const [overlap, setOverlap] = useState("1d");
  const [expiry, setExpiry] = useState("");

  async function action() {
    const body = { overlap, expires: expiry || null };
    const { data } = await api.request("POST", path`/token/${name}/rotate`, { body });
    const secret = (done) => html`<${Secret} name=${name} secret=${data.token} close=${done} />`;
    openDialog(secret, { stays: true });
    if (name === session.name) await signIn(data.token); // This session ends with the old secret.
    onRotated();
  }

  return html`<${FormDialog} title="Rotate ${name}" confirmLabel="Rotate" action=${action}
    close=${close}
  >
    <p>The token gets a new secret, and keeps its name and scopes.</p>
    <${Field} label="The old secret works">
      ${(control) => html`<select ...${control} value=${overlap}
        onInput=${(event) => setOverlap(event.currentTarget.value)}
      >${OVERLAPS.map(([value, label]) => html`<option value=${value}>${label}</option>`)}</select>`}
    <//>
    ${expires && html`<${Field} label="New expiry" hint="Such as 90d. Empty keeps the present one.">
      ${(control) => html`<input ...${control} value=${expiry}
        onInput=${(event) => setExpiry(event.currentTarget.value.trim())} />`}
    <//>`}
  <//>`;
}
